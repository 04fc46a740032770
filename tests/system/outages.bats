# Clients that wait, and a daemon that restarts, falls silent or tells them to slow down.

load helpers

restart_daemon() {
	stop_daemon
	start_daemon
}

kill_daemon() {
	kill -KILL "$DAEMON"
	wait "$DAEMON" || true
	DAEMON=
}

# collect PID: waits for a process of `background`, and sets status and output as `run` does.
collect() {
	status=0
	wait "$1" || status=$?
	output=$(<"out.$1")
}

# begin_run FLAGS...: a run whose command is busy until there is a file "enough", and then exits with 7.
begin_run() {
	rm -f enough
	background "$ALICE" hotasmctl run --backend "$BACKEND" "$@" -- \
		sh -c "'$WORK/split' & until [ -e enough ]; do sleep 0.05; done; kill \$!; exit 7"
	await_samples 100
}

# Suspends the trial's sampler, so that a stop takes until it is resumed. Sets SAMPLER.
suspend_sampler() {
	SAMPLER=$(sampler_pid)
	kill -STOP "$SAMPLER"
}

# awaits_reply PID: that client is reading from the daemon, which has had the time to answer all that it can.
awaits_reply() {
	local before
	before=$(<"/proc/$1/io")
	ctl list
	[[ $(<"/proc/$1/wchan") == unix_stream* && $(<"/proc/$1/io") == "$before" ]]
}

@test "run reports, says that it was cut short, and passes on the status after a restart or a crash of the daemon" {
	TRIAL=1
	begin_run --format json --report-to report.json
	restart_daemon
	touch enough
	collect "$PID"
	((status == 7))
	says "trial 1 was cut short"
	expect 'total >= 100 and method("seventy") > 20 and warning("interrupted") != ""'

	# This time the command ends while no daemon is there.
	TRIAL=2
	begin_run
	kill_daemon
	touch enough
	wait_for "the command to end" sh -c "! pgrep -P $PID"
	start_daemon
	collect "$PID"
	((status == 7))
	says "split, seventy"
}

@test "if the daemon never comes back, run names its trial and passes on the status" {
	TRIAL=1
	HOTASM_TIMEOUT=2s begin_run
	stop_daemon
	touch enough
	collect "$PID"
	((status == 7))
	says 'has not come back'
	says '"hotasmctl report 1"'
	start_daemon
	ctl report 1 | grep -q 'split, seventy'
}

@test "start reports after a restart, when it waits for a duration and when it waits for its input as under JMH" {
	launch "$WORK/split"
	local target=$PID timed
	background "$ALICE" hotasmctl start --pid "$target" --duration 10m --report
	timed=$PID
	TRIAL=1 await_samples 100
	background "$ALICE" sh -c "until [ -e enough ]; do sleep 0.05; done | hotasmctl start --pid $target --attached -o saved"
	TRIAL=2 await_samples 100
	restart_daemon
	collect "$timed"
	((status == 0))
	says "trial 1 was cut short"
	says "split, seventy"
	touch enough
	collect "$PID"
	((status == 0))
	ctl report saved | grep -q 'split, seventy'
}

@test "a stop that a restart overtakes reports the trial that it meant, not the latest" {
	launch "$WORK/split"
	begin
	ctl start --pid "$PID" --duration 1ms -o later
	await_samples 100
	suspend_sampler
	background "$ALICE" hotasmctl stop --format json --report-to report.json
	wait_for "the stop to wait" awaits_reply "$PID"
	kill_daemon
	kill -CONT "$SAMPLER" || true
	start_daemon
	collect "$PID"
	((status == 0))
	expect '.trial.id == 1 and total >= 100'
}

@test "threads takes another snapshot when the daemon restarts in the middle of one" {
	launch "$WORK/waiter" 1000 1000
	local target=$PID
	# The third or fourth request, for a start, a status and a stop, is refused. That holds the client up.
	reload "[user $ALICE]" "requests-per-second = 1"
	ctl list
	background "$ALICE" hotasmctl threads --pid "$target"
	wait_for "a refusal" grep -q requests-per-second daemon.log
	kill -STOP "$PID"
	: >hotasmd.conf
	restart_daemon
	kill -CONT "$PID"
	collect "$PID"
	((status == 0))
	says "in_handler (waiter.c:"
}

shows() {
	as "$ALICE" tmux -S tmux capture-pane -p | grep -q "$1"
}

@test "top waits for the daemon, and goes on with a new trial" {
	launch "$WORK/split"
	as "$ALICE" tmux -S tmux new-session -d -x 150 -y 30 "hotasmctl top --pid $PID; echo \$? >status" 3>&-
	wait_for "the first profile" shows seventy
	stop_daemon
	wait_for "top to notice" shows "waiting for the daemon"
	start_daemon
	TRIAL=2 await_samples 100
	as "$ALICE" tmux -S tmux send-keys q
	wait_for "top to exit" test -s status
	[[ $(<status) == 0 ]]
}

@test "clients give up on a daemon that is stopped, but not on a stop that is slow" {
	launch "$WORK/split"
	begin
	kill -STOP "$DAEMON"
	HOTASM_TIMEOUT=200ms run ctl stop
	local stop_output=$output stop_status=$status
	HOTASM_TIMEOUT=200ms run ctl doctor
	kill -CONT "$DAEMON"
	((status == 1 && stop_status == 1))
	[[ $stop_output == *"has not answered for 0.2 s"* ]]
	grep -q '^cannot  *daemon .*has not answered' <<<"$output"

	await_samples 100
	suspend_sampler
	HOTASM_TIMEOUT=1s background "$ALICE" hotasmctl stop --report
	wait_for "the stop to wait" awaits_reply "$PID"
	sleep 1.5 # past its timeout
	kill -CONT "$SAMPLER"
	collect "$PID"
	((status == 0))
	says "split, seventy"

	HOTASM_TIMEOUT=soon run -1 ctl list
	says 'HOTASM_TIMEOUT is "soon"'
}

@test "refusals for the rate do not cut a waiting trial short" {
	launch "$WORK/split"
	reload "[user $ALICE]" "requests-per-second = 2"
	ctl start --pid "$PID" --duration 2s --format json >report.json
	grep -q requests-per-second daemon.log
	expect '.trial.end == "duration"'
}
