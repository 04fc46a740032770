# Stacks and the wall event. This file runs once for each backend.

load helpers
load wall

# reaches PERCENT PATTERN [FLAGS...]: there are at least 100 samples, and at least that share of them has a collapsed
# stack that matches.
reaches() {
	ctl report "$TRIAL" --format collapsed "${@:3}" >stacks 2>/dev/null
	PATTERN=$2 awk -v least="$1" '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { some += $NF }
		END { print some + 0 " of " all + 0 " match"; exit all < 100 || 100 * some < least * all }' stacks || {
		grep -vE "$2" stacks | awk '{ print $NF, $0 }' | sort -rn | head | cut -c1-600
		return 1
	}
}

# bats test_tags=core
@test "C++ without frame pointers reaches main through libc, and the report has callers and totals" {
	build callback g++ callback.cc -g -fomit-frame-pointer
	launch ./callback
	profile 3000 --stacks --frequency 2999
	reaches 99 '^_start;.*;main[; ]'
	reaches 30 ';main;sort_numbers[^;]*;.*qsort.*;compare[^;]*;.*to_string'
	expect 'percent(.totals[] | select(.method == "main")) > 99 and any(.regions[].callers[]?; .method | test("msort|compare"))'
	run -0 ctl report
	says "  called from "
	says "....[Total by Method (self plus callees)]"
}

@test "a stack that is deeper than the copy is marked, not completed" {
	build callback g++ callback.cc
	launch ./callback
	profile 300 --stack-bytes 256
	reaches 95 '^\[truncated\];'
	expect 'warning("truncated-stacks") | test("--stack-bytes")'
	run -1 ctl start --pid "$PID" --stack-bytes 64K
	says 'the limit "stack-bytes"'
}

@test "Debian's python3 reaches its start" {
	launch /usr/bin/python3 -uc $'import json\nprint("ready")\nwhile True: json.loads(json.dumps(sorted(str(i * i) for i in range(999))))'
	profile 3000 --stacks --frequency 2999
	# With Python's frames, which need BPF, the interpreter's own are folded.
	reaches 99 '^_start;.*(Py_BytesMain|;<module>)'
}

@test "kernel samples have their user stack" {
	launch "$WORK/behave" in-kernel
	profile 500 --stacks
	reaches 50 ';main;in_kernel;.*read;\[kernel\] '
}

@test "javac's threads reach their start, through interpreted, compiled and native frames" {
	check() {
		launch_java demo.Compile "sources$VERSION"
		profile 4000 --stacks
		kill -KILL "$PID"
		reaches 97 '^[^[]'
		reaches 93 ';JavaMain;.*call_stub;demo.Compile::main' --thread java
	}
	each_jdk check
}

@test "Node shows its JavaScript callers, and Go its own" {
	sed 's/^for (const end.*/function outer(n) { try { return hotLoop(n); } finally { n = 0; } }\nfor (;;) outer(1000000);/' "$WORK/hot.mjs" >hot.mjs
	launch node --perf-basic-prof --no-turbo-inlining --interpreted-frames-native-stack "$DIR/hot.mjs"
	profile 700 --stacks
	reaches 80 '^_start;.*;JS:.?outer[^;]*;JS:.hotLoop'
	kill -KILL "$PID"
	GOCACHE=$WORK/go-cache go build -o go "$SOURCE/tests/workloads/hot.go"
	launch ./go
	profile 500 --stacks
	reaches 90 '^runtime.goexit[^;]*;runtime.main;main.main;main.hot[; ]'
}

@test "CPython with -X perf shows its Python functions, from its map or from BPF" {
	[[ -n ${HOTASM_PYTHON-} || -n ${CI-} ]] || skip "set HOTASM_PYTHON to Python 3.12 or later"
	launch "$HOTASM_PYTHON" -X perf -uc $'def inner(n): return sum(i * i for i in range(n))\ndef outer():\n  while True: inner(9999)\nprint("ready")\nouter()'
	profile 700 --stacks
	reaches 95 '^_start;.*(;py::outer:[^;]*;.*;py::inner:|;<module>;outer;inner[; ])'
}

# bats test_tags=core
@test "a thread that sleeps 75% of the time shows that under the wall event, with both stacks" {
	# Long turns, since a thread that has woken counts as running while it waits for a CPU.
	launch "$WORK/waiter" 39000 117000
	profile 3000 --event wall --frequency 397
	finish --thread alternating
	expect 'percent(.states[] | select(.state == "sleeping")) | near(75; 3)'
	expect '(percent(.totals[] | select(.method == "sleeping")) | near(75; 3)) and (percent(.totals[] | select(.method == "spinning")) | near(25; 3))'
	reaches 99 'main;.*in_handler;.*pause' --thread waiter
	ctl report | grep -qE 'alternating .*[0-9]% running, .*% sleeping'
}

@test "the wall event does not fall in step with a thread whose period is the tick's" {
	sees_a_quarter 1200
}

@test "the wall event runs at 49 Hz, and slower for very many threads" {
	launch "$WORK/behave" idle
	profile 10 --event wall
	expect '.trial.frequency == 49 and .states[0].state == "sleeping"'
	launch "$WORK/crowd" 200 never
	begin --event wall --frequency 1000 --duration 100ms
	await_end
	finish
	expect '.trial.frequency * 201 < 50000 and (warning("frequency-clamped") | test("threads"))'
	run -1 ctl start --pid "$PID" --event wall,cpu-clock
	says "no other event"
}

# bats test_tags=any-backend
@test "the wall event gives a process the ticks that were pending when it exited" {
	touch go
	ctl run --event wall --frequency 997 --format json --report-to report.json -- \
		"$WORK/behave" spawn go 60 "$WORK/behave" brief 0.01
	expect '(.processes | length) == 61 and (.processes | all(.name == "behave"))'
}

@test "the wall event does not look into a setuid child" {
	build secret gcc behave.c -static
	chmod 4755 secret
	launch "$WORK/behave" spawn go 2 ./secret idle
	begin --event wall --frequency 1000
	touch go
	wait_for "the setuid children" sh -c "test \$(grep -c ready out.$PID) = 3"
	await_samples "$(($(ctl status --format json | jq .trial.samples) + 500))"
	finish
	expect 'source("secret") == 0 and all(.totals[]; .method | test("pause") | not) and all(.threads[] | select(.name == "secret"); .samples[0] < 100)'
}
