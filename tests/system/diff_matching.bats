# A diff gives one row to what is the same function on both sides, and says when inlining moved its time.
# bats file_tags=any-backend

load helpers

# shellcheck disable=SC2016 # jq's variables
ROWS='def rows($pattern): [.methods[] | select(.method | test($pattern))];
	def is_on_both($pattern): rows($pattern) | length == 1 and (.[0].samples | min) > 0;
	def note($pattern): rows($pattern)[0].inlining | [.change, .method];'

# save FILE: profiles $PID, and ends it.
save() {
	begin --frequency 1999
	await_samples 600
	finish -o "$1"
	kill -KILL "$PID"
}

@test "C++ overloads stay apart when inlined, clones and renumbered lambdas line up, and inlining is noted" {
	build one g++ overloads.cc -g -fno-ipa-cp
	build two g++ overloads.cc -g -DEDITED
	nm two | grep -q 'work.*\.constprop'
	launch ./one
	save before
	launch ./two
	save after
	ctl report after --format json >report.json
	expect '[.inlined_methods[].method | select(startswith("mix"))] | sort == ["mix(double)", "mix(long)"]'
	ctl diff before after --format json >report.json
	expect "$ROWS"'is_on_both("::work") and is_on_both("#2") and rows("#1")[0].samples[0] == 0'
	expect "$ROWS"'note("::step") | .[0] == "now-inlined" and (.[1] | test("::walk"))'
	ctl diff after before --format json >report.json
	expect "$ROWS"'note("::walk") | .[0] == "no-longer-inlines" and (.[1] | test("Walker::step"))'
}

@test "Java overloads stay apart, lambdas line up, and inlining is noted" {
	check() {
		local flags=(-Xmx64m -Xbatch -XX:-TieredCompilation -XX:CompileCommand=quiet
			'-XX:CompileCommand=dontinline,demo.Overloads::'{work,walk,repeat,lambda*})
		launch_java "${flags[@]}" -XX:CompileCommand=dontinline,demo.Overloads::{step,tiny} demo.Overloads long
		save "before$VERSION"
		launch_java "${flags[@]}" -XX:CompileCommand=inline,demo.Overloads::step demo.Overloads int
		save "after$VERSION"
		ctl diff "before$VERSION" "after$VERSION" --format json >report.json
		expect "$ROWS"'rows("::work.long.$")[0].samples[1] == 0 and rows("::work.int.$")[0].samples[0] == 0'
		expect "$ROWS"'is_on_both("::lambda") and note("::step") == ["now-inlined", "demo.Overloads::walk"]'
		expect "$ROWS"'note("::tiny") == ["now-inlined", "demo.Overloads::repeat"] and rows("::tiny")[0].inlining.inferred'
	}
	# The compilers differ too little between JDKs to be worth a run on each.
	HOTASM_JDKS=${HOTASM_JDKS%%:*} each_jdk check
}

@test "JavaScript functions line up after their script has moved and grown" {
	mkdir old new
	cp "$SOURCE/tests/workloads/moved.mjs" old
	{ echo && cat old/moved.mjs; } >new/moved.mjs
	launch node --perf-basic-prof --no-turbo-inlining old/moved.mjs
	save before
	launch node --perf-basic-prof --no-turbo-inlining new/moved.mjs
	save after
	ctl diff before after --format json >report.json
	expect "$ROWS"'is_on_both("^JS:work ") and is_on_both("^JS: .*/new/moved.mjs:9:")'
	expect "$ROWS"'rows("old/moved.mjs:(3|8):") == []'
}
