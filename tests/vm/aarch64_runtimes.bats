#!/usr/bin/env bats
# In an aarch64 guest with pages of 16K. Its programs have no flags for profilers.

load aarch64

# sample SAMPLES FLAGS...
sample() {
	begin --stacks --frequency 499 "${@:2}"
	await_samples "$1"
	finish_with_stacks
}

@test "aarch64: with pages of 16K, a perf map names code on both backends" {
	grep -qE '^KernelPageSize: +16 kB' /proc/self/smaps
	local backend
	for backend in perf bpf; do
		launch "$ARM/jit"
		BACKEND=$backend sample 150
		expect 'method("alpha loop") > 70 and (listing("alpha loop")[0].text | startswith("mul"))'
	done
}

@test "aarch64: a JVM's hot C2 method is listed with its lines and comments, and its stacks reach main" {
	launch java -Xbatch -XX:-TieredCompilation -cp "$WORK/classes" demo.Sum
	sample 400
	ctl report saved --method demo.Sum::total --format json >report.json
	expect '.regions[0] | (.source | startswith("c2")) and (.method | test("demo.Sum::(total|main)"))
		and any(.instructions[]; .frames[0].method == "demo.Sum::total" and .frames[0].line == 11)
		and any(.instructions[]; .comment // "" | test("trap: "))'
	share 97 '^[^[].*;demo.Sum::main[; ]' 'demo.Sum::'
}

@test "aarch64: Node names its hot function, with whole stacks" {
	launch node "$WORK/hot.mjs"
	sample 400
	expect 'any(listing("hotLoop")[]; .frames[0].line == 5)'
	share 95 '^_start;.*;hotLoop[; ]' hotLoop
}

@test "aarch64: Python names its hot functions" {
	launch python3 -uc $'def inner(n): return sum(i * i for i in range(n))\ndef outer():\n  while True: inner(9999)\nprint("ready")\nouter()'
	BACKEND=bpf sample 600
	share 95 '^_start;.*;<module>;.*outer;.*inner[; ]' inner
}

@test "aarch64: stripped Go has inlining, and stacks that cross the system stack" {
	launch "$ARM/stacks" plain
	BACKEND=perf sample 200
	expect 'any(listing("main.work")[].frames; map(.method) == ["main.mix", "main.work"])'
	share 97 '^runtime.goexit;runtime.main;main.main;main.(left|right);[^;]*;main.work' main.work
	launch "$ARM/stacks" switch
	BACKEND=bpf sample 600
	share 95 'main.main;main.left;main.trace;runtime.Callers;.*runtime.systemstack;' 'runtime.systemstack;runtime.callers'
	share 95 'main.main;main.right;main.clock;time.Now;.*time.now;' 'time.now;'
	run -1 grep -E 'main.left;main.clock|main.right;main.trace' stacks
}

@test "aarch64: threads and the wall event see where a thread sleeps" {
	launch "$ARM/waiter" 39000 117000
	ctl threads --pid "$PID" | grep '^    in_handler (waiter.c:'
	ctl start --pid "$PID" --event wall --frequency 99 --duration 2 --thread alternating --format json >report.json
	expect 'total > 100 and percent(.totals[] | select(.method == "sleeping")) > 40'
}
