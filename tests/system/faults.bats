#!/usr/bin/env bats
# Nothing is lost to a restart, a killed process or a full disk.

load helpers

stress() {
	stop_daemon
	python3 "$SOURCE/tests/system/stress.py" "$@" >stress.log
	sed 's/^/# /' stress.log >&3
}

@test "profiles outlive a restart, a running trial ends with its data, and no id is used again" {
	launch "$WORK/split"
	profile 200 --name kept
	cp report.json before.json
	begin
	await_samples 200
	ctl rm "$(ctl start --pid "$PID")"
	stop_daemon
	start_daemon
	finish
	expect '.trial.id == 2 and .trial.end == "interrupted" and total >= 200 and method("seventy") > 40'
	ctl report kept --format json | cmp - before.json
	[[ $(ctl start --pid "$PID") == 4 ]]
}

@test "a state directory of every released format opens" {
	stop_daemon
	rm -r state
	cp -r "$SOURCE/tests/profiles/state-1" state
	echo "storage-age = 36500d" >hotasmd.conf
	start_daemon
	ctl report kept --format json >report.json
	expect '.trial.id == 1 and .trial.end == "exited" and method("seventy") > 50'
	launch "$WORK/split"
	[[ $(ctl start --pid "$PID") == 3 ]]
}

@test "after the service is killed, list has the samples that the profile has" {
	launch "$WORK/split"
	begin
	await_samples 100
	kill -KILL "$DAEMON"
	wait "$DAEMON" || true
	start_daemon
	ctl list --format json >list.json
	finish
	expect "total >= 100 and total == $(jq '.trials[0].samples' list.json) and .trial.seconds > 0"
}

is_gone() {
	[[ $(ps -o state= -p "$1") != [RSDT] ]]
}

@test "a killed service, sampler or resolver leaves the last checkpoint, and no process or BPF program" {
	launch "$WORK/split"
	local victim sampler helpers program pid
	for victim in service sampler resolver; do
		BACKEND=bpf begin
		await_samples 200
		[[ $victim == service ]] || ctl report >/dev/null
		sampler=$(sampler_pid)
		helpers="$sampler $(pgrep -P "$sampler")"
		program=$(awk '$1 == "prog_id:" { print $2; exit }' "/proc/$sampler/fdinfo"/*)
		bpftool prog show id "$program" | grep -q hotasm_sample
		case $victim in
		service)
			kill -KILL "$DAEMON"
			wait "$DAEMON" || true
			start_daemon
			;;
		sampler) kill -KILL "$sampler" ;;
		resolver) kill -KILL "$(resolver_pid)" ;;
		esac
		await_end
		finish
		expect '.trial.end == "interrupted" and total >= 200 and method("seventy") > 40'
		for pid in $helpers; do
			wait_for "process $pid to end" is_gone "$pid"
		done
		wait_for "the program to be unloaded" sh -c "! bpftool prog show id $program"
	done
}

# bats test_tags=any-backend
@test "a checkpoint is stored unasked" {
	launch "$WORK/split"
	begin
	wait_for "a checkpoint" test -s "state/$TRIAL.profile"
	kill -KILL "$(sampler_pid)"
	finish
	expect '.trial.end == "interrupted" and .trial.seconds > 4 and method("seventy") > 40'
}

@test "a full disk gives a clear error, and damages nothing that is stored" {
	stop_daemon
	start_daemon unshare --mount sh -ec 'mount -t tmpfs -o size=1M none state && exec "$@"' sh
	launch "$WORK/split"
	profile 200 --name kept
	cp report.json before.json
	begin
	await_samples 200
	ctl report >/dev/null
	run ! dd if=/dev/zero "of=/proc/$DAEMON/root$DIR/state/filler"

	run -1 ctl start --pid "$PID"
	says "cannot write to the daemon's state directory: No space left on device. Make room"
	finish
	expect 'total >= 200 and (warning("interrupted") | test("No space left on device"))'
	ctl report kept --format json | cmp - before.json
	ctl rm kept
	profile 1
	expect '.trial.end == "stopped"'
}

@test "SIGKILL at random moments never leaves a profile that cannot be opened" {
	stress kill "$(repetitions 100)"
}

@test "32 users whose targets and clients are killed at random leave the daemon as it was" {
	stress soak "${HOTASM_SOAK_TRIALS:-128}"
}
