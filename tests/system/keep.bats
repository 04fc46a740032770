#!/usr/bin/env bats
# Trials that keep only their last seconds, and profiles that are fetched in ranges.
# bats file_tags=any-backend

load helpers

# next_range: fetches from UNTIL on, and adds the samples to SUM. Sets ENDED.
next_range() {
	local reply since before=$UNTIL
	reply=$(/usr/bin/python3 "$SOURCE/tests/system/fetch_since.py" "$TRIAL" "$UNTIL")
	read -r since UNTIL ENDED <<<"$reply"
	((since == before && UNTIL >= since))
	hotasmctl report range.hotasm --format json >report.json
	SUM=$((SUM + $(query total)))
}

# Two ranges of a running trial, and then more samples that nobody has fetched.
fetch_two_ranges() {
	UNTIL=0 SUM=0
	for _ in 1 2; do
		await_samples $((SUM + 30))
		next_range
		((ENDED == 0))
	done
	await_samples $((SUM + 30))
}

the_rest_completes_the_trial() {
	next_range
	((ENDED == 1))
	expect 'total > 0'
	hotasmctl report "$TRIAL" --format json >report.json
	expect "total == $SUM"
	trial_is ".samples == $SUM"
	next_range
	expect 'total == 0'
}

@test "ranges have each sample once, whether the trial is stopped, its target exits or the daemon restarts" {
	launch "$WORK/split"
	begin --stacks
	fetch_two_ranges
	[[ ! -e state/$TRIAL.range ]]
	ctl stop "$TRIAL"
	the_rest_completes_the_trial

	begin
	fetch_two_ranges
	stop_daemon
	start_daemon
	the_rest_completes_the_trial

	begin
	fetch_two_ranges
	kill -KILL "$PID"
	await_end
	the_rest_completes_the_trial
	run -1 as "$BOB" /usr/bin/python3 - "$TRIAL" 0 <"$SOURCE/tests/system/fetch_since.py"
	says "no such trial"
	ctl rm 1 2 3
	[[ $(ls state) == next-id ]]
}

@test "ranges have each sample once when resolvers come and go" {
	build program gcc behave.c -static
	mkdir jail{1..14}
	printf '%s\n' jail* | xargs -n 1 cp program
	launch unshare --map-root-user "$WORK/behave" spawn go 1 /bin/sh -c \
		'for jail in jail*; do /usr/sbin/chroot $jail /program brief 0.05; done; echo done; sleep 100'
	begin --keep 1h
	touch go
	UNTIL=0 SUM=0
	until grep -q '^done' "out.$PID" && (($(pgrep -c -P "$(sampler_pid)" hotasm-resolver) <= 10)); do
		next_range
		((SECONDS < 120))
	done
	ctl stop "$TRIAL"
	next_range
	ctl report "$TRIAL" --format json >report.json
	expect "total == $SUM and total > 300"
	trial_is ".samples == $SUM"
}

@test "a range that its resolver is late with is neither lost nor sent twice" {
	launch "$WORK/split"
	begin
	fetch_two_ranges
	kill -STOP "$(resolver_pid)"
	/usr/bin/python3 "$SOURCE/tests/system/fetch_since.py" "$TRIAL" "$UNTIL" hang-up
	ctl status "$TRIAL" >/dev/null
	kill -CONT "$(resolver_pid)"
	wait_for "the range" test -e "state/$TRIAL.range"
	ctl status "$TRIAL" --format json >status.json
	await_samples $(($(jq .trial.samples status.json) + 30))
	ctl stop "$TRIAL"
	next_range
	((ENDED == 0))
	the_rest_completes_the_trial
}

@test "--keep outlasts trial-length, holds only its window, and that opens after a kill" {
	reload "trial-length = 1s"
	launch sh -c "echo ready; until [ -e second ]; do '$WORK/split' 0.1; done; exec '$WORK/behave' brief 100"
	begin --keep 1s --count task-clock
	wait_for "the first program" sh -c "hotasmctl report $TRIAL | grep -q seventy"
	touch second
	has_moved_on() { ctl report "$TRIAL" --format json -o saved >report.json && expect 'source("split") == 0'; }
	HOTASM_TEST_POLL=0.3 wait_for "the window to move" has_moved_on
	expect '.trial.end == "running" and method("second_work") > 50'
	# The totals are the window's, whose samples each stand for a millisecond.
	expect '.events[0].count as $sampled | all(.counters[0].value, ([.threads[].cpu_ns] | add); . / $sampled | near(1; 0.3))'
	trial_is ".samples > $(query total)"

	kill -STOP "$DAEMON"
	kill -KILL "$(sampler_pid)" "$DAEMON"
	wait "$DAEMON" || true
	start_daemon
	ctl report "$TRIAL" --format json >report.json
	expect '.trial.end == "interrupted" and source("split") == 0 and method("second_work") > 50'
}

@test "the limits on --keep name themselves" {
	reload "trial-length = 10s" "keep-trial-length = 1s"
	launch "$WORK/split"
	run -1 ctl start --pid "$PID" --keep 11s
	says '"trial-length" of 10 s'
	run -1 ctl start --pid "$PID" --keep 5s --duration 2s
	says '"keep-trial-length" of 1 s'
	run -1 ctl start --pid "$PID" --keep 10ms
	says "at least 1 s"
	begin --keep 5s
	await_end
	trial_is '.end == "limit"'
	ctl status "$TRIAL" | grep -q keep-trial-length
}
