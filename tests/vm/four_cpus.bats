#!/usr/bin/env bats
# In a guest with 4 CPUs. Its clock is the host's, so these tests check names, and no shares.

load helpers

# has NAME: a jq condition, that the method has a listing with bytes in it.
has() {
	echo "(listing(\"$1\") | map(select(.bytes != \"\")) | length) > 2"
}

@test "under Yama 1, a root daemon reads the JIT code of a process that it did not start" {
	set_kernel kernel.yama.ptrace_scope=1
	start_daemon
	launch "$WORK/jit"
	profile 200 --frequency 199
	expect "$(has "alpha loop")"
}

@test "under Yama 1, a private run reads the JIT code of a script's child" {
	set_kernel kernel.yama.ptrace_scope=1 kernel.perf_event_paranoid=2
	private run --frequency 199 --format json --report-to report.json -- \
		sh -c "timeout 5 '$WORK/jit'; true"
	expect "$(has "alpha loop") and warning(\"no-memory\") == \"\""
}

@test "a private run with stacks fits in 64 KiB of lockable memory" {
	set_kernel kernel.perf_event_paranoid=2
	(ulimit -l 64 && private run --stacks --format collapsed --report-to stacks -- "$WORK/split" 2)
	grep ';main;seventy ' stacks
}

@test "what runs on a CPU that comes online during the trial is sampled and named, on both backends" {
	start_daemon
	for BACKEND in perf bpf; do
		echo 0 >/sys/devices/system/cpu/cpu3/online
		mkfifo -m 666 "$BACKEND.go"
		# The fork, the exec and the mappings all happen on the new CPU.
		launch sh -c "echo ready; read -r _ <$BACKEND.go; '$WORK/split' 2; true"
		begin --frequency 199
		echo 1 >/sys/devices/system/cpu/cpu3/online
		taskset -p -c 3 "$PID"
		echo >"$BACKEND.go"
		await_end
		finish
		expect 'method("seventy") > 0 and method("thirty") > 0 and (listing("seventy") | length) > 4 and method("[unknown]") < 10'
	done
}
