# Sampling one process. This file runs once for each backend.

load helpers

# bats test_tags=core
@test "a 70/30 split is reported within 3 points, with objdump's instructions" {
	launch "$WORK/split"
	profile 6000 --frequency 4999
	expect '(method("seventy") | near(70; 3)) and (method("thirty") | near(30; 3))'
	expect ".trial | (.backend == \"$BACKEND\" or \"$BACKEND\" == \"auto\") and .end == \"stopped\" and .pid == $PID and .command == \"split\""
	agrees_with_objdump "$WORK/split" seventy
	expect '. as $r | all(.regions, .methods, .sources, .threads; ([.[].samples[0]] | add) == ($r | total))'
	expect '.regions[0] | ([.instructions[].samples[0]] | add) == .samples[0]'
}

@test "the number of samples is CPU time times frequency" {
	launch "$WORK/split"
	profile 2000
	expect 'total / (([.threads[].cpu_ns] | add) / 1e9 * 1001) | near(1; 0.03)'
	expect '.events[0].lost == 0'
}

@test "threads born during the trial are sampled, and keep their own CPU time after they end" {
	launch "$WORK/behave" late-threads go
	begin
	touch go
	await_end
	finish
	wait "$PID"
	local name cpu_ns
	while read -r name cpu_ns; do
		expect ".threads[] | select(.name == \"$name\") | .cpu_ns / $cpu_ns | near(1; 0.02)"
	done < <(tail -n 2 "out.$PID")
	expect '.trial.end == "exited" and (percent(.threads[] | select(.name == "heavy")) | near(66.7; 3))'
}

@test "--tid samples one thread, and --thread shows one" {
	launch "$WORK/behave" two-threads
	wait_for "the thread's name" grep -qx second /proc/"$PID"/task/*/comm
	profile 300 --tid "$(ps -L -o tid=,comm= -p "$PID" | awk '$2 == "second" { print $1 }')"
	expect 'method("second_work") > 90 and method("first_work") == 0'
	profile 600
	finish --thread first
	expect 'method("first_work") > 90 and method("second_work") == 0 and [.threads[].name] == ["first"]'
	run -1 ctl start --pid "$PID" --tid 1
	says "has no thread 1"
}

@test "a process whose main thread has exited is profiled through another" {
	launch "$WORK/behave" main-exits
	wait_for "the main thread to exit" grep -q zombie "/proc/$PID/status"
	profile 300
	expect 'method("first_work") > 90'
}

@test "--delay skips the start, --duration ends the trial, and --from and --to cut it" {
	launch "$WORK/behave" phases go 1
	begin
	local whole=$TRIAL
	touch go
	begin --delay 1.2 --duration 500ms
	await_end
	finish
	expect '.trial | .end == "duration" and .seconds == 0.5 and .skipped_seconds == 1.2'
	expect 'method("first_work") == 0 and method("second_work") > 90'
	TRIAL=$whole
	finish --to 0.8
	expect 'method("first_work") > 90 and method("second_work") == 0 and .trial.seconds == 0.8'
	finish --from 1.5s
	expect 'method("first_work") == 0 and method("second_work") > 90'
	finish --from 3m
	expect 'warning("no-samples") | test("window")'
}

@test "a library loaded where another was keeps its own samples" {
	build one.so gcc library.c -shared -fPIC -DNAME=in_one
	build two.so gcc library.c -shared -fPIC -DNAME=in_two
	launch "$WORK/behave" load go ./one.so in_one ./two.so in_two
	begin
	touch go
	await_end
	finish
	expect '(method("in_one") | near(50; 8)) and (method("in_two") | near(50; 8))'
	expect '[.methods[:2][] | .source + " " + .method] | sort == ["one.so in_one", "two.so in_two"]'
}

# bats test_tags=core
@test "an exec starts a new address space" {
	build before gcc behave.c -no-pie
	build after gcc split.c -no-pie
	launch ./before then-exec go ./after 0.8
	begin
	touch go
	await_end
	finish
	expect 'method("first_work") > 25 and method("seventy") > 30 and source("[unknown]") < 1'
	expect 'all(.methods[]; .method != "second_work")'
}

# bats test_tags=core
@test "a JIT function has its name and instructions after the process has exited" {
	launch "$WORK/jit"
	begin
	await_samples 300
	kill -KILL "$PID"
	await_end
	finish
	expect '.trial.end == "exited" and method("alpha loop") > 90 and .methods[0].source == "jit"'
	expect 'listing("alpha loop") | map(.bytes) == ["480fafc0", "480fafc0", "48ffcf", "75f3", "c3"]'
}

@test "two functions at one address keep their own samples and bytes" {
	launch "$WORK/jit" reuse go
	begin
	touch go
	await_end
	finish
	expect '(method("alpha loop") | . > 58 and . < 69) and (method("beta loop") | . > 25 and . < 36)'
	expect 'listing("alpha loop")[0].bytes == "480fafc0" and listing("beta loop")[0].bytes == "f20f38f1d1"'
	expect 'listing("alpha loop")[0].address == listing("beta loop")[0].address'
}

@test "a forked child keeps its parent's JIT names after the parent has gone" {
	launch "$WORK/jit" fork go
	begin
	touch go
	await_end
	finish
	expect "method(\"alpha loop\") > 90 and .threads[0].pid != $PID"
}

@test "Node's optimised function is named, with instructions, after Node has exited" {
	launch node --perf-basic-prof "$WORK/hot.mjs"
	begin
	await_samples 600
	kill -KILL "$PID"
	await_end
	finish
	expect '.regions[0] | .source == "jit" and (.method | test("hotLoop")) and any(.instructions[]; .text | test("imul"))'
	expect 'matching("hotLoop") > 85'
}

@test "kernel time is counted, with no address and no name" {
	launch "$WORK/behave" in-kernel
	profile 500
	expect 'source("[kernel]") > 50 and all(.methods[] | select(.source == "[kernel]"); .method == "[kernel]")'
	expect 'all(.regions[]; .start | length < 18) and (listing("first_work") | length > 3)'
	# Kernel addresses are the only numbers with 20 digits.
	zstd -dc "state/$TRIAL.profile" | protoc -I"$SOURCE" --decode hotasm.Profile "$SOURCE/proto/profile.proto" >decoded
	grep -q 'address: [0-9]' decoded
	run -1 grep -E ': -?[0-9]{20}|ffff[0-9a-f]{12}' decoded
}

@test "a frequency above the limit is clamped, and the report says so" {
	launch "$WORK/split"
	run -0 ctl start --pid "$PID" --backend "$BACKEND" --frequency 5000000 --duration 200ms --format json --report-to report.json
	says "above the limit"
	expect '.trial.frequency <= 20000 and (warning("frequency-clamped") | test("5000000 Hz"))'
}

@test "a target that sleeps gives no samples, and the reason" {
	launch "$WORK/behave" idle
	run -0 ctl start --pid "$PID" --backend "$BACKEND" --duration 300ms --report
	says "the target slept"
}

@test "a target under strace or gdb can be profiled, and strace can attach during a trial" {
	launch strace -f -o /dev/null -e trace=none "$WORK/split"
	PID=$(pgrep -P "$PID")
	profile 200
	expect 'method("seventy") > 40'

	launch gdb -q -batch -ex run "$WORK/split"
	PID=$(pgrep -P "$PID" -x split)
	profile 200
	expect 'method("seventy") > 40'
	kill -KILL "$PID"

	launch "$WORK/split"
	begin
	local target=$PID
	background 0 strace -o /dev/null -e trace=none -p "$target"
	wait_for "strace to attach" grep -q "TracerPid:.$PID" "/proc/$target/status"
	await_samples 300
	finish
	expect 'method("seventy") > 40'
}

@test "a stalled resolver costs counted samples, and stalls neither the target nor the daemon" {
	launch "$WORK/behave" two-threads
	begin --frequency 20000
	await_samples 1000
	local resolver before
	resolver=$(resolver_pid)
	as "$ALICE" kill -STOP "$resolver"
	# The queue is full once the count has stopped rising while the clock goes on.
	is_queue_full() {
		local now
		now=$(ctl status "$TRIAL" --format json | jq -r '.trial | "\(.samples) \(.seconds)"')
		[[ ${now% *} == "${before% *}" && $now != "$before" ]] || ! before=$now
	}
	wait_for "the queue to fill" is_queue_full
	kill -CONT "$resolver"
	finish
	expect '.trial.end == "stopped" and .events[0].lost > 0 and (warning("lost-samples") | test("fell behind"))'
}
