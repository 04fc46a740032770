# Inlined methods: --method finds them, a compilation shows its tree of them, and approximate ones are marked.

load helpers

# bats test_tags=any-backend
@test "--method finds a native function that exists only inlined, and shows the inline tree" {
	build mix gcc mix.c -g
	launch ./mix
	begin --frequency 1999
	await_samples 300
	finish --method mix
	expect 'warning("no-method") == "" and (listing("work") | length) > 4'
	expect '[.regions[].inline_tree[]? | [.method, .depth, .call_line]] == [["work", 0, null], ["mix", 1, 12]]'
	# shellcheck disable=SC2016 # jq's variable
	expect '(.regions[0].inline_tree[1].samples[0]) as $self | $self > 0 and $self == (.inlined_methods[] | select(.method == "mix") | .samples[0])'
	run -0 ctl report --method mix
	says "[Inline Tree of work]"
	says "└ mix  line 12"
}

has_marked_frame() {
	ctl threads --pid "$PID" | grep '^    ~demo.Inlined::benchmark (Inlined.java:'
}

@test "with no flag, a Java method that is only inlined is found, and is marked in every output" {
	check() {
		launch_java -Xmx64m -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,demo.Inlined::stub demo.Inlined
		begin --stacks --frequency 1999
		await_samples 400
		finish --method Inlined::benchmark
		wait_for "a marked frame" has_marked_frame
		kill -KILL "$PID"
		expect 'warning("no-method") == "" and any(.regions[].inline_tree[]?; .method == "demo.Inlined::benchmark" and .approximate)'
		expect 'percent(.approximate_lines[] | select(.file == "Inlined.java")) > 50 and percent(.lines[] | select(.file == "Inlined.java")) < 50'
		expect 'any(.totals[]; .method == "demo.Inlined::benchmark" and .approximate) and any(.totals[]; .method == "call_stub")'
		ctl report --show tables,tree | tee text
		grep -q '%  *~Inlined.java:[0-9]*  demo.Inlined::' text
		grep -q '~demo.Inlined::benchmark  \[.*inlined\]' text
		sed -n '/Total by Method/,/^$/p' text >totals
		grep -q '%  demo.Inlined::main$' totals
		run -1 grep -E 'call_stub|start_thread|JavaMain' totals
		ctl report --format collapsed | grep -q ';demo.Inlined::stub;~demo.Inlined::benchmark'
		ctl report --format pprof | gunzip | grep -qaF '~demo.Inlined::benchmark'
	}
	each_jdk check
}
