#!/usr/bin/env bats
# "hotasmctl compare": how it runs its commands, and how it ends.
# bats file_tags=any-backend

load helpers

no_trials() {
	hotasmctl list --all --format json | jq -e '.trials == []'
}

is_gone() {
	[[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

@test "compare alternates after a warm-up, keeps the commands' output out of its report, and saves runs that diff reads" {
	build gate gcc gate.c -g
	echo input | ctl compare --runs 3 -o runs --format json \
		'printf A >>order; ./gate 1 0; echo noise; echo noise >&2; cat >>order' \
		'printf B >>order; ./gate 1 3; head -c 5000000 /dev/zero' >report.json 2>errors
	[[ $(<order) == ABBAABBA && ! -s errors ]]
	expect '.cost.ratio > 1.5 and .cost.low < .cost.ratio and .methods[0].method == "render"'
	[[ $(echo runs/*/*) == 'runs/after/1.hotasm runs/after/2.hotasm runs/after/3.hotasm runs/before/1.hotasm'* ]]
	ctl diff runs/before runs/after --format json >report.json
	expect '.cost.ratio > 1.5 and .cost.low != null'
	no_trials
	run -1 ctl compare -o runs true true
	says 'runs/before is not empty'
}

@test "compare evicts no stored trial of a user who is at their quota" {
	build gate gcc gate.c -g
	reload 'stored-trials-per-user = 1'
	ctl run --name mine -- true >/dev/null
	# The report makes the run's own trial store a checkpoint, as a long run does by itself.
	ctl compare --runs 1 --warmup 0 './gate 1 0; hotasmctl report 2' './gate 1 0'
	ctl list --format json >report.json
	expect '[.trials[].name] == ["mine"]'
}

@test "the gate passes a program that became faster, though a share grew, and fails one that became slower" {
	build gate gcc gate.c -g
	ctl compare --warmup 0 --fail-slower 5 --format json './gate 5 1' './gate 1 1' >report.json
	expect '.cost.high < 1 and (.methods[] | select(.method == "render") | .change > 5)'
	# The shares stay as they were.
	run -3 ctl compare --warmup 0 --fail-slower 5 --report-to slower.json './gate 1 1' './gate 3 3'
	expect '.cost.low > 1' slower.json
}

@test "compare needs no daemon, and ends what a run leaves behind" {
	build gate gcc gate.c -g
	without_service compare --runs 2 --warmup 0 --format json './gate 1 0' \
		'timeout 100 sleep 100 & echo $! >>left; ./gate 3 0' >report.json
	expect '.cost.ratio > 1.2'
	[[ $(wc -l <left) == 2 ]]
	while read -r pid; do is_gone "$pid"; done <left
}

@test "the cost includes an orphan, which the command's shell does not wait for" {
	build gate gcc gate.c -g
	# shellcheck disable=SC2016 # for the command's shell
	ctl compare --runs 1 --warmup 0 --format json './gate 1 0' \
		'orphan=$(./gate 8 0 & echo $!); while kill -0 $orphan; do sleep 0.01; done' >report.json
	expect '.cost.ratio > 3'
}

@test "a command that fails ends compare with its status and the end of its output" {
	run -7 --separate-stderr ctl compare true 'seq 100000; printf "\033[2Jlast\n" >&2; exit 7'
	[[ -z $output ]]
	# shellcheck disable=SC2154 # set by bats
	output=$stderr
	says 'failed with status 7 in warm-up 1/1 of B'
	says $'  | 100000\n  | \\x1b[2Jlast'
	(($(wc -l <<<"$output") <= 22))
	run -127 ctl compare ./no-such-program true
	says 'not found'
	run -3 ctl compare 'exit 3' true
	run -1 ctl compare --fail-slower 5 'exit 3' true
	says '3 would mean that B failed the gate'
	no_trials
}

@test "an interrupted compare reports its whole rounds, passes no gate, and leaves no process" {
	build gate gcc gate.c -g
	# shellcheck disable=SC2016 # for the command's shell
	local command='./gate 1 0; echo >>runs; [ $(wc -l <runs) -lt 6 ] || { timeout 100 sleep 100 & echo $! >left; wait; }'
	local status=0
	background "$ALICE" hotasmctl compare --warmup 0 --fail-slower 100 --report-to report.json -o kept "$command" "$command"
	wait_for "the sixth run" test -s left
	kill -INT -- "-$PID"
	wait "$PID" || status=$?
	((status == 130))
	grep 'interrupted after 2 of 5 runs of each command. The gate was not judged' "out.$PID"
	expect '.cost.before > 0 and .cost.after > 0'
	[[ $(find kept -type f | wc -l) == 4 ]]
	is_gone "$(<left)"
	no_trials
}

@test "compare repeats the run during which the daemon restarted" {
	build gate gcc gate.c -g
	background "$ALICE" hotasmctl compare --runs 1 --warmup 0 --report-to report.json \
		'printf A >>order; until [ -e restarted ]; do sleep 0.02; done; ./gate 1 0' 'printf B >>order; ./gate 1 0'
	wait_for "the first run" test -s order
	stop_daemon
	start_daemon
	touch restarted
	wait "$PID"
	grep 'the daemon restarted during run 1/1 of A' "out.$PID"
	[[ $(<order) == AAB ]]
	expect '.cost.before > 0'
	no_trials
}

@test "compare refuses flags that make no sense with it, and does not offer them" {
	local flag
	for flag in --delay --duration --from --to --name; do
		run -2 ctl compare "$flag" 1 true true
		says "$flag does not go with compare"
	done
	run -2 ctl compare --runs 1 --fail-slower 5 true true
	says 'needs to know the noise'
	run -2 ctl compare true ' '
	says 'command B is empty'
	run -2 ctl compare ./old input ./new input
	says 'Put each command in quotes'
	run -0 ctl __complete compare -
	says $'--runs\n--warmup\n'
	[[ $output != *--duration* ]]
	ctl run --name baseline -- true >/dev/null
	ctl __complete diff --before '' | grep -x baseline
}
