# Who may profile what, and who may see which trial.

load helpers

is_refused() {
	run -1 ctl start --pid "$1"
	says "cannot profile pid $1: no such process, or it is not yours"
}

@test "another user's process, a root process and one that does not exist get one answer" {
	launch_as "$BOB" "$WORK/behave" idle
	is_refused "$PID"
	launch_as 0 "$WORK/behave" idle
	is_refused "$PID"
	is_refused "$(cat /proc/sys/kernel/pid_max)"
	[[ $(ctl list --format json | jq '.trials | length') == 0 ]]
}

@test "a setuid program and a non-dumpable process are refused" {
	install -m 4755 "$WORK/behave" setuid
	launch ./setuid idle
	[[ $(ps -o euid= -p "$PID") -eq 0 ]]
	is_refused "$PID"
	launch "$WORK/behave" not-dumpable
	is_refused "$PID"
}

@test "a kernel thread, and a root process whose main thread has exited, are refused" {
	launch_as 0 "$WORK/behave" main-exits
	wait_for "the main thread to exit" grep -q zombie "/proc/$PID/status"
	is_refused "$PID"
	is_refused 2
}

@test "one foreign pid among several refuses the trial" {
	launch_as "$BOB" "$WORK/behave" idle
	local foreign=$PID
	launch "$WORK/behave" idle
	run -1 ctl start --pid "$PID" "$foreign"
	says "cannot profile pid $foreign"
}

@test "another user's trial cannot be seen, stopped, read or removed" {
	launch "$WORK/split"
	begin --name secret
	local command
	for command in status stop report rm; do
		run -1 as "$BOB" hotasmctl "$command" "$TRIAL"
		says "no such trial"
		run -1 as "$BOB" hotasmctl "$command" secret
		says "no such trial"
	done
	[[ $(as "$BOB" hotasmctl list --format json | jq '.trials | length') == 0 ]]
	run -1 as "$BOB" hotasmctl list --all
	run ! as "$BOB" ls state
	trial_is '.end == "running"'
	hotasmctl list --all --format json | jq -e ".trials[0].uid == $ALICE"
}

@test "uid 0 without CAP_SYS_PTRACE is an ordinary caller" {
	launch "$WORK/split"
	run -1 setpriv --bounding-set -sys_ptrace hotasmctl start --pid "$PID"
	says "not yours"
	run -1 setpriv --bounding-set -sys_ptrace hotasmctl list --all
	hotasmctl start --pid "$PID"
}

@test "the resolver has the target's ids, no capability and a filter, and its user cannot look inside" {
	launch "$WORK/split"
	TRIAL=$(hotasmctl start --pid "$PID")
	local resolver
	resolver=$(resolver_pid)
	wait_for "the sandbox" grep -q 'Seccomp:.2' "/proc/$resolver/status"
	run cat "/proc/$resolver/status"
	says $'Uid:\t'"$ALICE"$'\t'"$ALICE"$'\t'"$ALICE"
	says $'CapPrm:\t0000000000000000'
	says $'NoNewPrivs:\t1'
	run ! as "$ALICE" ls "/proc/$resolver/fd"
}

@test "kernel names are for root, or for everyone where the administrator says so; off drops the samples" {
	launch "$WORK/behave" in-kernel
	hotasmctl start --pid "$PID" --duration 300ms --format json >report.json
	expect '.methods[0] | .source == "[kernel]" and .method != "[kernel]"'
	grep -qw -- "$(query '.methods[0].method')" /proc/kallsyms
	reload "kernel = names"
	profile 200
	expect '.methods[0] | .source == "[kernel]" and .method != "[kernel]"'
	reload "kernel = off"
	profile 50
	expect 'source("[kernel]") == 0'
}

@test "the access check is not dumpable before it gives up its capabilities" {
	launch "$WORK/split"
	local target=$PID
	background 0 strace -ff -o calls -e trace=setresuid,capset,prctl -p "$DAEMON"
	wait_for "strace to attach" grep -q "TracerPid:.$PID" "/proc/$DAEMON/status"
	PID=$target
	begin
	local child
	child=$(pgrep -P "$(sampler_pid)" -fx "hotasm-sampler $TRIAL")
	[[ $(grep -oE 'setresuid|PR_SET_DUMPABLE|effective=0,' "calls.$child" | xargs) == "setresuid PR_SET_DUMPABLE"*"effective=0,"* ]]
	kill "${STARTED[-1]}"
	wait "${STARTED[-1]}" || true
}
