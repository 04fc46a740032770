# Why JIT code has no name, on real runtimes: each piece of advice is followed, and none is given that would not help.
# bats file_tags=any-backend

load helpers
load jit_advice

@test "a jitdump record that was written before its code names the live bytes" {
	build early gcc early_jitdump.c
	look ./early +first alpha
	expect 'method("first") > 80 and listing("first")[0].bytes == "480fafc0" and .regions[0].detail != "bytes as recorded"'
	look ./early +first alpha +second beta
	expect 'method("second") > 80 and listing("second")[0].bytes == "f20f38f1d1"'
	look ./early alpha +first +second beta
	expect 'method("second") > 80 and listing("second")[0].bytes == "f20f38f1d1"'
}

@test "code that replaced a recorded function does not get its name, and the warning says so" {
	build early gcc early_jitdump.c
	look ./early alpha +first beta
	expect 'method("first") == 0 and listing("[unknown]") != []'
	advises "lists for other bytes" "START SIZE"
	launch ./early +first alpha "$DIR/go" beta
	begin
	await_samples 100
	ctl report >/dev/null
	touch go
	await_samples "$(($(ctl status --format json | jq .trial.samples) + 400))"
	finish
	expect 'method("first") > 0 and listing("first")[0].bytes == "480fafc0" and method("[unknown]") * total / 100 > 300'
}

@test "Julia is told its switch, and its functions then have names and instructions" {
	needs HOTASM_JULIA "Julia 1.12 or later"
	look "$HOTASM_JULIA" --startup-file=no "$(script two_loops.jl)"
	advises ENABLE_JITPROFILING=1
	SAMPLES=500 look env ENABLE_JITPROFILING=1 "$HOTASM_JULIA" --startup-file=no two_loops.jl
	is_named '^julia_[ab]_'
	expect 'matching("^julia_a_") > 25 and matching("^julia_b_") > 25 and any(.regions[0].instructions[]; .text | test("imul"))'
}

@test "Node is told its switches only if it cannot be read, and a program that only has a similar name is not" {
	look node "$WORK/hot.mjs"
	expect 'method("hotLoop") > 30 and all(.warnings[]; .message | test("--perf-") | not)'
	local switch
	for switch in --perf-basic-prof --perf-prof; do
		look node "$switch" "$WORK/hot.mjs"
		is_named '^(JS|LazyCompile):'
	done
	cp "$WORK/jit" node_exporter
	look ./node_exporter unlisted
	advises "START SIZE NAME" Node
	reload "read-memory = off"
	look node "$WORK/hot.mjs"
	advises "--perf-basic-prof, or with --perf-prof"
}

@test "a Ruby without --yjit-perf is not told to use it" {
	needs HOTASM_OLD_RUBY "Ruby 3.1 or 3.2, with YJIT"
	look "$HOTASM_OLD_RUBY" --yjit "$(script hot_loop.rb)"
	advises "Without --yjit," yjit-perf
	look "$HOTASM_OLD_RUBY" hot_loop.rb
	expect 'warning("no-perf-map") == ""'
}

@test "a newer Ruby is told the switch of the compiler that it runs" {
	needs HOTASM_RUBY "Ruby 4.0 or later, with YJIT and ZJIT"
	look "$HOTASM_RUBY" --yjit "$(script hot_loop.rb)"
	advises --yjit-perf
	look "$HOTASM_RUBY" --yjit --yjit-perf hot_loop.rb
	is_named JIT
	look "$HOTASM_RUBY" --zjit hot_loop.rb
	advises --zjit-perf yjit
	look "$HOTASM_RUBY" --zjit --zjit-perf hot_loop.rb
	is_named work
}

@test "CPython's JIT is told apart from code that a Python program made" {
	needs HOTASM_JIT_PYTHON "Python 3.13, built with its JIT"
	SAMPLES=400 look env PYTHON_JIT=1 "$HOTASM_JIT_PYTHON" -X perf "$(script hot_loop.py)"
	advises PYTHON_JIT=0
	look env PYTHON_JIT=0 "$HOTASM_JIT_PYTHON" -X perf hot_loop.py
	expect 'warning("no-perf-map") == ""'
	look "$HOTASM_JIT_PYTHON" -X perf "$(script own_code.py)"
	advises "START SIZE NAME" "-X perf|PYTHON_JIT"
	look "$HOTASM_JIT_PYTHON" own_code.py
	advises "START SIZE NAME" "-X perf|PYTHON_JIT"
}

@test "a compiler that Python has loaded gets its own advice, or none if it has no switch" {
	needs HOTASM_JIT_PYTHON "Python 3.13 with numba and wasmtime"
	look "$HOTASM_JIT_PYTHON" "$(script with_numba.py)"
	advises "Numba, which does not name its code\\\\.$"
	look "$HOTASM_JIT_PYTHON" -X perf "$(script with_wasmtime.py)"
	advises 'profiler = .perfmap'
	look "$HOTASM_JIT_PYTHON" with_wasmtime.py perfmap
	is_named spin
	look "$HOTASM_JIT_PYTHON" with_wasmtime.py jitdump
	is_named spin
}

@test "a JVM whose memory may not be read is named once it may, or by jcmd if it has that command" {
	check() {
		reload "read-memory = off"
		launch_java demo.Sum
		profile 200
		advises "read-memory"
		reload
		profile 200
		expect 'warning("no-perf-map") == "" and matching("^demo.Sum::") > 0'
		if ((VERSION < 17)); then
			ctl report $((TRIAL - 1)) --format json >report.json
			advises "read-memory" jcmd
		else
			reload "read-memory = off"
			profile 50
			advises "jcmd PID Compiler.perfmap"
			begin
			as "$ALICE" "$JDK/bin/jcmd" "$PID" Compiler.perfmap
			await_samples 200
			finish
			expect 'matching("demo.Sum") > 0 and (warning("no-perf-map") | test("^[0-9]{2,}[.]") | not)'
		fi
		kill -KILL "$PID"
	}
	each_jdk check
}
