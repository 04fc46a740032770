#!/usr/bin/env bats
# In a guest with 64 CPUs: the commands of the README, typed by an ordinary user under Yama 1.

load helpers

# Leaves the text of the report in the file "report".
start_and_stop() {
	TRIAL=$(ctl start --pid "$PID")
	await_samples 1000
	ctl stop --report >report
}

# lists METHOD: the hottest region is of that method, and has instructions with samples.
lists() {
	sed -n '/Hottest Region 1/,/total for region 1/p' report >region
	grep -F "$1" region
	(($(grep -cE '^ +[0-9.]+% .*0x[0-9a-f]+: +[a-z]+' region) > 0))
}

@test "start and stop --report list the hot instructions of a C program" {
	set_kernel kernel.yama.ptrace_scope=1
	start_daemon
	launch "$WORK/split"
	start_and_stop
	show C report
	lists seventy
}

# bats test_tags=jvm
@test "start and stop --report list the hot instructions of a JVM with 100 threads and no flags" {
	set_kernel kernel.yama.ptrace_scope=1
	start_daemon
	launch "${HOTASM_JDKS%%:*}/bin/java" -cp "$WORK/classes" demo.Server
	local threads=("/proc/$PID/task"/*)
	((${#threads[@]} > 100))
	start_and_stop
	show JVM report
	lists demo.Sum::total
}

@test "a private run with stacks fits in 64 KiB of lockable memory" {
	set_kernel kernel.perf_event_paranoid=2
	(ulimit -l 64 && private run --stacks --format collapsed --report-to stacks -- "$WORK/split" 2)
	grep ';main;seventy ' stacks
}
