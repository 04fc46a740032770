#!/usr/bin/env bats
# The last release's client, configuration, state directory and profile, all at once, with today's daemon; and its
# daemon with today's client. $HOTASM_RELEASED/bin has that release's four programs.

load helpers

setup() {
	enter_directory
	[[ -x ${HOTASM_RELEASED-}/bin/hotasmctl ]] || { echo "set HOTASM_RELEASED, as tests/run does" && false; }
	cp -r "$SOURCE/tests/profiles/state-1" state
	# Every setting, and for Alice, whose stored trial is older than a week, a longer storage-age.
	sed -E 's/^#([a-z-]+ =)/\1/' "$SOURCE/tests/profiles/hotasmd-1.conf" >hotasmd.conf
	printf '%s\n' "[user $ALICE]" "storage-age = 36500d" >>hotasmd.conf
	start_daemon
}

ctl() {
	as "$ALICE" "$HOTASM_RELEASED/bin/hotasmctl" "$@"
}

@test "the released configuration, state directory and profile open, and both clients read them alike" {
	(($(grep -c '^[a-z-]* =' hotasmd.conf) == 27))
	hotasmd --config hotasmd.conf --check-config
	[[ ! -s daemon.log ]]
	ctl list --format json | jq -e '[.trials[] | [.id, .name]] == [[1, "kept"]]'
	cp "$SOURCE/tests/profiles/format-1.hotasm" .
	local name
	for name in kept format-1.hotasm; do
		ctl report "$name" --format json >report.json
		as "$ALICE" hotasmctl report "$name" --format json >today.json
		expect "total > 0 and total == $(query total today.json)"
		expect "method($(query '.methods[0].method | tojson' today.json)) > 20"
	done
}

@test "the released client starts, reports, stops, lists and removes a trial" {
	launch "$WORK/split"
	begin --stacks --name new
	await_samples 200
	ctl report new --format json >report.json
	expect '.trial.end == "running" and total >= 200 and method("seventy") > 40'
	run -0 ctl stop --report -o saved
	says "Hottest Region 1"
	says seventy
	ctl report saved --format collapsed | grep -q ';main;seventy '
	as "$ALICE" hotasmctl report saved --format json >report.json
	expect '.trial.end == "stopped" and method("seventy") > 40'
	ctl list --format json | jq -e '[.trials[].name] == ["kept", "new"]'
	ctl rm new
	ctl list --format json | jq -e '[.trials[].name] == ["kept"]'
}

@test "the released client runs a command with children, and passes on its status" {
	run -3 ctl run --backend "$BACKEND" -o saved -- sh -c "'$WORK/split' 0.3; exit 3"
	says seventy
	ctl report saved --format json >report.json
	expect '.trial.end != "interrupted" and method("seventy") > 30'
}

@test "the released client shows threads, and samples wall time" {
	launch "$WORK/split"
	run -0 ctl threads --pid "$PID"
	says main
	profile 20 --event wall
	expect 'total >= 20 and matching("seventy|thirty") > 50'
}

# bats test_tags=any-backend
@test "the released client reads a profile with phases and a pause, whole" {
	as "$ALICE" hotasmctl run -o saved -- sh -ec "hotasmctl mark one; '$WORK/split' 0.1; hotasmctl pause; sleep 0.1
		hotasmctl mark two; hotasmctl resume; '$WORK/split' 0.1" >/dev/null
	as "$ALICE" hotasmctl report saved --format json >today.json
	ctl report saved --format json >report.json
	expect "total > 100 and total == $(query total today.json) and .trial.seconds == $(query .trial.seconds today.json)"
	expect 'method("seventy") > 30'
}

# bats test_tags=any-backend
@test "the released daemon refuses what it cannot do, and its trial goes on" {
	stop_daemon
	PATH=$HOTASM_RELEASED/bin:$PATH start_daemon
	launch "$WORK/split"
	begin
	local request
	for request in pause resume "mark one" "start --pid $PID --paused" "start --pid $PID --keep 1m" "start --all" \
		"start --cgroup /"; do
		# shellcheck disable=SC2086 # the words of a command
		HOTASM_TRIAL=$TRIAL run -1 hotasmctl $request
		says "Upgrade and restart the daemon"
	done
	# A FetchSince of version 3.
	printf '\4\0\0\0\10\3\132\0' | as "$ALICE" socat -t 20 - "UNIX-CONNECT:$HOTASM_SOCKET" | grep -aq "Upgrade and restart"
	hotasmctl list --all --format json | jq -e "[.trials[] | select(.end == \"running\").id] == [$TRIAL]"
}
