# hotasmctl run, the private daemon, the choice of backend, events, and doctor.

load helpers
load yama

@test "with no daemon, run starts a private one, passes on the status, and leaves nothing" {
	run -7 without_service run --event cpu-clock --format json --report-to report.json -- sh -c "'$WORK/split' 0.5; exit 7"
	expect 'method("seventy") > 50 and .trial.backend == "perf" and warning("user-only") != ""'
	expect 'warning("user-only") + warning("unsampled-time") | test("% of the CPU time")'
	run ! ls hotasm-*
	run -1 pgrep -u "$ALICE" hotasm
	run -125 without_service run --backend bpf -- touch ran
	says "needs a daemon that runs as root"
	[[ ! -e ran ]]
}

@test "under Yama 1, a private run reads a JVM that a script forked and left as an orphan" {
	cat >script <<-'END'
		cpu_ticks() { cut -d ' ' -f 14 "/proc/$java/stat"; }
		java=$("$1/bin/java" -cp "$WORK/classes" demo.Sum >java.out & echo $!)
		until grep -qs ^ready java.out; do sleep 0.05; done
		enough=$(($(cpu_ticks) + 50))
		until [ "$(cpu_ticks)" -gt $enough ]; do sleep 0.05; done
		kill -KILL "$java"
		while [ -e "/proc/$java" ]; do sleep 0.05; done # until the orphan has been reaped
		exit 7
	END
	run -7 under_yama without_service run --format json --report-to report.json -- env -u LD_PRELOAD sh script "${HOTASM_JDKS%%:*}"
	expect '([.methods[] | select(.method | test("^demo.Sum::")) | .samples[0]] | add > 200) and warning("no-memory") == ""'
}

@test "under Yama 1, a private run has the stacks of a grandchild that waits" {
	under_yama without_service run --event wall --frequency 200 --format collapsed --report-to stacks.txt -- env -u LD_PRELOAD sh -c "
		'$WORK/waiter' 100 9000 >waiter.out &
		until grep -qs ^ready waiter.out; do sleep 0.05; done
		sleep 1
		kill \$!"
	grep -qE 'main;.*in_handler;.*pause' stacks.txt
}

@test "the command has its user's input, environment and descriptors, and its output comes first" {
	local script='read -r line; echo "$GREETING $line $(id -u)"; ls /proc/$$/fd'
	export GREETING=hello
	run -0 as "$ALICE" sh -c "$script" <<<there
	local plain=$output
	run -0 ctl run sh -c "$script" <<<there
	[[ $plain == "hello there $ALICE"* && $output == "$plain"$'\nTrial 1: sh'* ]]
}

@test "a command that is missing, or killed, gives a shell's status" {
	run -127 ctl run -- no-such-command
	says "cannot run no-such-command"
	run -126 ctl run -- /etc/passwd
	run -137 ctl run -- sh -c 'kill -KILL $$'
	says "Trial "
}

@test "Ctrl-C ends the command, and the report is still printed" {
	as "$ALICE" tmux -S tmux new-session -d -x 120 -y 50 "trap : INT; hotasmctl run --report-to report.txt -- '$WORK/split'; echo \$? >status" 3>&-
	TRIAL=1
	await_samples 200
	as "$ALICE" tmux -S tmux send-keys C-c
	wait_for "run to exit" test -s status
	[[ $(<status) == 130 ]]
	grep -q 'split, seventy' report.txt
}

@test "an attached trial stops when its client is killed" {
	launch "$WORK/split"
	background "$ALICE" hotasmctl start --pid "$PID" --report
	export TRIAL=1
	await_samples 10
	kill -KILL "$PID"
	wait_for "the trial to stop" trial_is '.end == "stopped"'
}

@test "auto takes perf for a few threads, bpf for many or a high frequency, and perf again where BPF is refused" {
	launch "$WORK/split"
	ctl start --pid "$PID" --duration 10ms --report | grep -q 'Backend: perf'
	ctl start --pid "$PID" --duration 10ms --frequency 5000 --report | grep -q 'Backend: bpf'
	launch "$WORK/crowd" 600 never
	ctl start --pid "$PID" --duration 10ms
	ctl status | grep -q 'Backend: *bpf'

	stop_daemon
	start_daemon setpriv --bounding-set -bpf,-sys_admin
	ctl start --pid "$PID" --duration 10ms --report | grep -q 'Backend: perf'
}

@test "an unknown event gets suggestions, and one that the machine lacks gets the reason" {
	launch "$WORK/split"
	run -2 ctl start --pid "$PID" --event cpu-clock,branch-mises
	says 'Did you mean "branch-misses"?'
	run -1 ctl start --pid "$PID" --event breakpoint/config=1/
	says "only software, hardware"
	ctl start --pid "$PID" --event PERF_COUNT_SW_TASK_CLOCK --duration 100ms --format json >report.json
	expect 'total > 10'
	if perf stat -e cycles true 2>&1 | grep -q 'not supported'; then
		run -1 ctl start --pid "$PID" --event cycles:pp
		says 'cannot sample the event "cycles:pp": it does not count here'
	else
		ctl start --pid "$PID" --event cycles,instructions --duration 200ms --format json >report.json
		expect 'all(.events[]; .samples > 10)'
	fi
}

@test "doctor covers the machine, says what would give better names, and leaves no trial" {
	launch node "$WORK/hot.mjs"
	run -0 ctl doctor --pid "$PID"
	local topic
	for topic in daemon kernel versions PMU BPF paranoid Yama "rate limit" process; do
		grep -qE "^(ok|limited) +$topic " <<<"$output"
	done
	grep -E '^ok +JavaScript +functions, lines' <<<"$output"
	[[ $output != *--perf-basic-prof* ]]
	kill -KILL "$PID"
	launch "$WORK/jit" unlisted
	run -0 ctl doctor --pid "$PID"
	says "START SIZE NAME"
	run -1 as "$BOB" hotasmctl doctor --pid "$PID"
	says "not yours"
	wait_for "the trials to go" sh -c 'hotasmctl list --all --format json | jq -e ".trials == []"'
	run -0 without_service doctor
	says "systemctl start hotasmd"
}

@test "doctor does not say ok of a daemon whose trials die" {
	stop_daemon
	# A daemon takes the programs that lie beside it.
	mkdir broken
	cp "$HOTASM_PREFIX/sbin/hotasmd" broken
	ln -s /bin/false broken/hotasm-resolver
	ln -s "$HOTASM_PREFIX/libexec/hotasm/hotasm-sampler" broken
	PATH=$DIR/broken:$PATH start_daemon
	run -1 ctl doctor
	grep -qE '^cannot +sampling ' <<<"$output"
	run ! grep -E '^ok +(BPF|PMU) ' <<<"$output"
}
