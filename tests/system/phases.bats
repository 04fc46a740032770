# Marks and pauses: what is recorded, and in which phase.

load helpers

build_stages() {
	build stages gcc stages.c -pthread -fno-ipa-icf
}

phase() {
	ctl report saved --phase "$1" --format json >report.json
}

whole() {
	ctl report saved --format json >report.json
}

SAMPLES='def samples($name): [.methods[] | select(.method == $name) | .samples[0]] | add // 0;'

# only NAME LEAST: of the workload's functions, only that one has samples.
only() {
	expect "$SAMPLES samples(\"$1\") >= $2 and samples(\"$1\") == samples(\"first\") + samples(\"hidden\") + samples(\"second\") + samples(\"in_busy\")"
}

@test "a script's phases have their own code, and its pause is in no sample, count, process or time" {
	build_stages
	cp stages unseen
	ctl run --backend "$BACKEND" --event cpu-clock --count task-clock -o saved -- sh -ec '
		hotasmctl mark one; ./stages first
		hotasmctl pause; ./unseen hidden hidden; hotasmctl mark two; hotasmctl resume
		./stages second' >/dev/null
	phase one
	only first 100
	phase two
	only second 100
	whole
	expect 'method("hidden") == 0 and warning("unsampled-time") == "" and all(.processes[]; .name != "unseen")'
	expect '.trial.paused_seconds >= 0.4 and ([.phases[].seconds] | add) <= .trial.seconds'
	expect '.counters[0].value / 1e6 / total | near(1; 0.3)'
	expect '.trial.seconds as $all | all(.processes[]; .end_ns / 1e9 <= $all + 0.001)'
}

@test "a thread that is born and a library that is loaded in a pause are sampled and named after it" {
	build_stages
	local event
	for event in cpu-clock wall; do
		ctl run --backend "$BACKEND" --event "$event" --frequency 500 --paused -o saved -- ./stages hidden \
			'hotasmctl mark one; hotasmctl resume' first 'hotasmctl pause' "load=$WORK/busy.so" \
			'hotasmctl mark two; hotasmctl resume' release >/dev/null
		phase one
		only first 30
		phase two
		only in_busy 30
		whole
		expect 'method("hidden") == 0 and .trial.paused_seconds >= 0.4'
		expect '[.threads[] | select(.name == "stages").cpu_ns / 1e9] | max | near(0.2; 0.1)'
	done
	# No tick stands for paused time: the main thread has a sample for each 2 ms that the trial ran.
	expect '.trial.seconds as $all | [.threads[].samples[0]] | max <= $all * 500 + 3'
}

# bats test_tags=any-backend
@test "a resolver that starts later knows the phase and the pause" {
	build_stages
	local other="setpriv --clear-groups --regid $BOB --reuid"
	hotasmctl run -o saved -- ./stages 'hotasmctl mark one' "$other $ALICE ./stages first" 'hotasmctl pause' \
		"$other $BOB ./stages hidden" 'hotasmctl mark two; hotasmctl resume' "$other $BOB ./stages second" >/dev/null
	chown "$ALICE" saved
	phase one
	only first 100
	phase two
	only second 100
	whole
	expect 'method("hidden") == 0 and warning("missing-part") == ""'
}

# bats test_tags=any-backend
@test "the command of run reaches its own trial, on a private daemon or a socket that only a flag names" {
	build_stages
	without_service run -o saved -- ./stages first 'cd /; hotasmctl mark late' second >/dev/null
	phase late
	only second 100
	[[ -z $(find . -name 'hotasm-*') ]]

	launch "$WORK/split"
	begin
	HOTASM_SOCKET=$DIR/none ctl run --socket socket -o saved -- ./stages 'cd /; hotasmctl mark late' first >/dev/null
	phase late
	only first 100
	trial_is '.phase == ""'
}

# bats test_tags=any-backend
@test "status and list show a pause, which puts off the duration but not the limit" {
	launch "$WORK/split"
	background "$ALICE" hotasmctl start --pid "$PID" --name slow --paused --delay 50ms --duration 200ms -o saved
	TRIAL=slow
	wait_for "more than the duration to pass" trial_is '.paused_seconds > 0.3'
	trial_is '.paused and .end == "running" and .samples == 0 and .seconds == 0'
	ctl mark 'the rest' slow
	ctl pause slow
	run -0 ctl status slow
	says "State:    paused"
	says "Phase:    the rest"
	ctl list | grep -E '^ +1  slow  paused '
	run -1 as "$BOB" hotasmctl resume 1
	says "no such trial"
	ctl resume slow
	wait "$PID"
	whole
	expect '.trial.end == "duration" and .trial.seconds == 0.2 and [.phases[].name] == ["the rest"]'
	run -1 ctl resume slow
	says "trial 1 has ended (duration)"

	reload "trial-length = 200ms"
	PID=${STARTED[0]} begin --paused --duration 100ms
	await_end
	trial_is '.end == "limit" and (.paused | not) and .seconds == 0'
	finish
	expect 'total == 0'
}

# bats test_tags=any-backend
@test "--control obeys lines, and a bad name or line is refused with nothing lost" {
	background "$ALICE" sleep 120
	{
		printf '%s\r\n' ' Mark  a b ' '' pause resume mark "mark $(printf %065d 0)" $'mark \e[2J' stop "$(printf %0999d 0)"
		seq -f 'mark %g' 1 20
		printf 'mark last'
	} | ctl start --control --pid "$PID" -o saved >answers 2>messages
	[[ $(tail -n +2 answers | uniq -c | xargs) == "3 ok 5 failed 21 ok" ]]
	[[ $(grep -c 'printable text of 1 to 64 bytes' messages) == 3 ]]
	whole
	expect '[.phases[].name] | length == 22 and .[0] == "a b" and .[-1] == "last"'
}

# bats test_tags=any-backend
@test "what a JVM allocates in a pause does not count, and what it compiles has its name" {
	local JDK=${HOTASM_JDKS%%:*} bytes
	# A report returns once the resolver has caught up, and so has read the JVM's counters.
	switch() {
		ctl "$1" "$TRIAL" && ctl report "$TRIAL" >/dev/null
	}
	work() {
		touch go
		wait_for "the old thread" grep -q '^allocated old' "out.$PID"
		rm go
		bytes=$(awk '$2 == "old" { print $3 }' "out.$PID")
	}
	local old='.threads[] | select(.name == "old").allocated'

	launch hotasmctl run --paused -- "$JDK/bin/java" -cp "$WORK/classes" -Xmx32m -Xbatch demo.Garbage
	TRIAL=1
	switch resume
	work
	finish
	expect "method(\"demo.Garbage::make\") > 5 and ($old.bytes | near($bytes; $bytes * 0.02))"
	kill -KILL -- "-$PID"

	launch_java -Xmx32m demo.Garbage
	begin
	switch pause
	work
	switch resume
	finish
	expect "any(.threads[]; .allocated) and ([$old.bytes] | add // 0) < $bytes * 0.01"
}

# bats test_tags=any-backend
@test "two phases of one trial can be compared, and so can one phase of two commands" {
	build_stages
	local script='hotasmctl mark one; ./stages first; hotasmctl mark two; ./stages second'
	ctl compare --runs 1 --warmup 0 --event cpu-clock --phase two -o runs --format json "sh -ec '$script'" \
		"sh -ec '$script second'" >report.json
	expect '.cost.unit == "ns/run" and .cost.source == "samples" and .cpu_ns == null and .cost.ratio > 1
		and (.wall_ns.before / 1e9 - .before.seconds | fabs) < 0.001 and all(.methods[]; .method != "first")'

	cp runs/before/*.hotasm saved
	ctl diff saved --phase one --phase two --format json >report.json
	expect '.cost == null and ([.methods[] | select(.method == "first" or .method == "second") | .samples | min] == [0, 0])'
	ctl diff saved --phase one --phase two --operations 1,1 --format json >report.json
	expect '.cost.unit == "ns/op" and .before.selected_phase == "one" and .after.selected_phase == "two"'
	run -1 ctl diff saved saved --phase three
	says 'Its phases are "one", "two".'
	run -2 ctl report saved --phase one --phase two
}
