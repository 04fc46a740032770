# hotasmctl threads.

load helpers
load yama

snapshot() {
	ctl threads --pid "$PID" --format json "$@" >report.json
}

@test "a thread at rest has gdb's frames, through a signal handler, with and without BPF" {
	launch "$WORK/waiter" 1000 1000
	wait_for "the main thread to rest" grep -q 'S (sleeping)' "/proc/$PID/status"
	snapshot --tid "$PID"
	expect '.threads | length == 1 and (.[0] | .state == "sleeping" and .name == "waiter" and .cpu_ns > 0)'
	oracle gdb "$PID"
	cp report.json with-bpf.json
	without_service threads --pid "$PID" --tid "$PID" --format json >report.json
	diff <(query '.threads[0].frames') <(query '.threads[0].frames' with-bpf.json)
	ctl threads --pid "$PID" | grep -q '^    in_handler (waiter.c:'
	wait_for "the trials to go" sh -c 'hotasmctl list --all --format json | jq -e ".trials == []"'
	run -1 as "$BOB" hotasmctl threads --pid "$PID"
	says "not yours"
}

@test "under Yama 1, a private daemon says why it cannot show a thread that waits" {
	launch "$WORK/waiter" 1000 1000
	wait_for "the main thread to rest" grep -q 'S (sleeping)' "/proc/$PID/status"
	run -0 under_yama without_service threads --pid "$PID" --tid "$PID"
	says "[unknown]"
	says "kernel.yama.ptrace_scope is 1"
	[[ $output != *"hotasmctl run"* && $output != *"what was mapped"* ]]

	says "Start hotasmd as root"
	stop_daemon
	start_daemon env LD_PRELOAD="$DIR/yama.so"
	run -0 ctl threads --pid "$PID" --tid "$PID"
	says "    pause"
	[[ $output != *ptrace_scope* ]]
}

@test "a thread that alternates is never sleeping in the function that spins" {
	# Static, or most of the time would go to unpacking libc's lines.
	build waiter gcc waiter.c -g -static -pthread
	launch ./waiter 150 150
	local times
	times=$(repetitions 1000)
	as "$ALICE" sh -ec "for i in \$(seq $times); do hotasmctl threads --pid $PID --format json; done" |
		jq -s '[.[].threads[] | select(.name == "alternating") | {state, stack: (.frames | map(.method) | join(" "))}]' >report.json
	jq -e --argjson times "$times" 'length == $times and all(.state == "running" or (.stack | test("spinning") | not))' report.json
	jq -e 'any(.state == "sleeping" and (.stack | test("sleeping alternate"))) and any(.stack | test("spinning alternate"))' report.json
}

@test "Java threads have jstack's names, states and frames, with no safepoint, and also when the JVM is stopped" {
	check() {
		local logging=-Xlog:safepoint
		((VERSION > 8)) || logging=-XX:+PrintGCApplicationStoppedTime
		launch_java "$logging" -XX:+UnlockDiagnosticVMOptions -XX:GuaranteedSafepointInterval=0 -XX:+IgnoreUnrecognizedVMOptions -XX:-UseBiasedLocking demo.Rest 20
		as "$ALICE" "$JDK/bin/jstack" -J-Dfile.encoding=UTF-8 "$PID" >jstack.txt
		local before
		before=$(wc -l <"out.$PID")
		((before > 1))
		snapshot
		[[ $(wc -l <"out.$PID") == "$before" ]]
		oracle jstack jstack.txt
		expect '[.threads[] | select(.name | startswith("a thread")) | .java_state] | sort == ["BLOCKED", "TIMED_WAITING", "TIMED_WAITING", "WAITING"]'
		expect 'any(.threads[]; .name == "a thread that waits é名") and all(.threads[]; .frames[-1].method != "[truncated]")'
		kill -STOP "$PID"
		wait_for "the JVM to stop" sh -c "! grep -h State: /proc/$PID/task/*/status | grep -v stopped"
		snapshot
		expect 'all(.threads[]; .state == "stopped")'
		oracle jstack jstack.txt
		kill -KILL "$PID"
	}
	each_jdk check
}
