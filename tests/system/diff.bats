# diff as a gate: costs, several runs a side, operations, and what it refuses.
# bats file_tags=any-backend

load helpers

# record FILE PARSE RENDER [FLAGS...]
record() {
	ctl run -o "$1" --frequency 4999 --report-to /dev/null "${@:4}" -- "$WORK/gate" "$2" "$3"
}

@test "--fail-slower passes a program that became faster and fails one that became slower, unlike --fail-above" {
	record base 10 2
	record fast 2 2
	record slow 25 5
	run -0 ctl diff base fast --fail-slower 5
	run -3 ctl diff base fast --fail-above 5
	says "render grew by"
	run -3 ctl diff base slow --fail-slower 5%
	says "above --fail-slower 5. With one run a side, the noise is unknown."
	run -0 ctl diff base slow --fail-slower 5 --operations 1,10
	run -0 ctl diff base base --fail-slower 0

	ctl diff base fast --format json >report.json
	expect '.cost | .unit == "ns/run" and .ratio < 0.7 and .low == null and .high == null'
	# As released: the share that grew comes first.
	expect '.methods[0] | .method == "render" and .change > 5 and (.noise | not)'
}

@test "one and a half times the work costs that much, in rows that add up" {
	as "$ALICE" mkdir old new
	for i in 1 2 3 4 5; do
		record "old/$i.hotasm" 2 2 --count task-clock
		record "new/$i.hotasm" 4 2 --count task-clock
	done
	ctl diff old new/ --format json --source-root "$SOURCE/tests/workloads" >report.json
	expect '.cost.source == "counter" and (.before.runs | length) == 5'
	# One interval in 20 misses by design, and starting the program is a cost too. So allow three times its reach.
	expect '.cost | (.ratio / 1.5 | log | fabs) <= 3 * (.high / .ratio | log) + 0.05'
	expect '.methods | max_by(.cost[1] - .cost[0]) | .method == "parse"'
	for rows in methods own_lines; do
		expect "([.${rows}[].cost[1]] | add) - ([.${rows}[].cost[0]] | add) - (.cost.after - .cost.before) | near(0; 1000)"
	done
	ctl diff --before old/* --after new/* --format json >listed.json
	[[ $(query .cost listed.json) == "$(query .cost)" ]]

	run -2 ctl diff --before old old/2.hotasm --after new
	says "are the same run"
	run -2 ctl diff --before old
	says "--before needs --after too"
	run -2 ctl diff old --after new
	says '"old" is on neither side'
	mkdir empty
	run -1 ctl diff old empty/
	says "has no *.hotasm file"
}

@test "attached trials have no cost until their operations are given" {
	launch "$WORK/split"
	profile 20
	profile 20
	ctl diff 1 2 --format json >report.json
	expect '.cost == null and (.methods[0] | has("cost") | not)'
	run -2 ctl diff 1 2 --fail-slower 5
	says "1 is of a process that was already running"
	says "--operations A,B"
	run -3 ctl diff 1 2 --fail-slower 5 --operations 1000000,1
	run -0 ctl diff 1 2 --fail-slower 5 --operations 1,1000000
	for operations in 0,1 1,0 '1,' 1,2,3 a,b; do
		run -2 ctl diff 1 2 --operations "$operations"
	done
	run -2 ctl report 1 --operations 1,500
	says "takes one number"
	run -1 ctl diff 1 2 --thread nosuch
	says "1 has no samples to compare. No thread that ran matches"
}
