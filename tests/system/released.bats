#!/usr/bin/env bats
# The last release's client, configuration, state directory and profile, all at once, with today's daemon.
# $HOTASM_RELEASED is a prefix that has that release's bin/hotasmctl.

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
