# The capture of Python's frames: its plan through forks and execs, threads that are off the CPU, and wild pointers.
# bats file_tags=any-backend

load helpers

BACKEND=auto

launch_captured() {
	cp "$SOURCE/tests/workloads/captured.py" .
	launch /usr/bin/python3 "$DIR/captured.py" "$1"
}

# count PATTERN: the weight of the lines of the file "stacks" that match.
count() {
	PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }' stacks
}

# has_stacks LEAST PATTERN [FLAGS...]
has_stacks() {
	ctl report "$TRIAL" --format collapsed "${@:3}" >stacks 2>/dev/null && (($(count "$2") >= $1))
}

await_stacks() {
	wait_for "$1 samples in $2" has_stacks "$@"
}

# has_thread PATTERN: a snapshot has a thread whose methods match, innermost first.
has_thread() {
	expect "any(.threads[]; [.frames[].method] | join(\";\") | test(\"$1\"))"
}

main_thread_rests() {
	grep -q 'nanosleep' "/proc/$PID/wchan" && (($(grep -l nanosleep "/proc/$PID"/task/*/wchan | wc -l) == 2))
}

@test "threads and the wall event show Python's frames at rest and while C code has released the GIL" {
	launch_captured threads
	wait_for "two threads to rest" main_thread_rests
	ctl threads --pid "$PID" --format json >report.json
	has_thread ';rest;main;<module>;'
	has_thread 'hash_without_the_gil;Thread.run;'
	has_thread ';rest(;recurse){255};.truncated.$'

	begin --event wall --frequency 500
	await_stacks 1 ';main;rest;'
	await_stacks 1 ';hash_without_the_gil;'
	ctl mark planned "$TRIAL"
	await_stacks 200 ';main;rest;' --phase planned
	ctl stop "$TRIAL" --phase planned --format collapsed >stacks
	# Each of the three threads has a sample at each tick, though a running one's last few get no stack.
	(($(count ';main;rest;') * 3 >= $(count .) * 9 / 10 && $(count ';hash_without_the_gil;') * 3 >= $(count .) / 2))

	ctl run --event wall --format json --report-to run.json -- /usr/bin/python3 -c ''
	expect '.trial.backend == "bpf"' run.json
	ctl run --event wall --format json --report-to run.json -- true
	(($(nproc --all) >= 16)) || expect '.trial.backend == "perf"' run.json

	begin --event wall --backend perf
	wait_for "the warning" sh -c "hotasmctl report $TRIAL | grep -q 'Stacks lack their Python frames'"
	finish
	expect 'warning("python-frames") | test("Use --backend bpf")'
	reload "read-memory = off"
	profile 100 --stacks
	expect 'warning("python-frames") | test("read-memory")'
	has_stacks 100 .
	(($(count hash_without_the_gil) == 0))
}

@test "a forked child has Python's frames from its first sample, and a new program gets a plan of its own" {
	launch_captured fork
	begin --stacks
	await_stacks 1 ';fork_then_exec;work_for'
	ctl mark forks "$TRIAL"
	kill -USR1 "$PID"
	wait_for "the children" grep -q forked "out.$PID"
	await_stacks 100 ';in_child;work_for'
	# A child works for no longer than the sampler waits between two drains.
	ctl report "$TRIAL" --phase forks --format collapsed >stacks
	(($(count ';fork_then_exec') * 10 >= $(count .) * 9))

	kill -USR1 "$PID"
	await_stacks 50 ';hash_without_the_gil;'
}

@test "Python frames that lead in a circle or anywhere at all end as truncated, and another trial is none the worse" {
	launch "$WORK/split"
	begin --stacks
	local other=$TRIAL
	launch_captured wild
	ctl threads --pid "$PID" --format json >report.json
	expect '[.threads[] | [.frames[].method] | select(index("misled") and last == "[truncated]")] | length >= 6'

	begin --stacks --frequency 5000
	await_stacks 1000 '^.truncated.;.*misled'
	finish
	expect '.trial.end == "stopped"'
	begin --event wall --frequency 500
	await_stacks 1000 '^.truncated.;.*misled'
	finish
	expect '.trial.end == "stopped"'

	TRIAL=$other
	await_samples 500
	finish
	expect '.trial.end == "stopped" and .events[0].lost * 10 < total and (method("seventy") | near(70; 12))'
}
