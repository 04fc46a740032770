# Forks, execs, exits and mappings are followed alike at any number of threads. This file runs once for each backend.

load helpers

# follow HOW [ARGUMENTS] [-- FLAGS]: a trial of tests/workloads/parked.c with $THREADS threads, to its end.
follow() {
	local how=()
	while (($# > 0)) && [[ $1 != -- ]]; do
		how+=("$1")
		shift
	done
	rm -f go
	launch "${PARKED:-$WORK/parked}" "$THREADS" go "${how[@]}"
	begin --event cpu-clock "${@:2}"
	touch go
	await_end
	finish
}

# with_few_and_many FUNCTION: a guest with many CPUs names its own count.
with_few_and_many() {
	for THREADS in ${HOTASM_CROWD_THREADS:-10 1100}; do
		echo "$THREADS threads"
		"$1"
	done
}

check_plugins() {
	follow plugins "$WORK/busy.so" "$WORK/idle.so"
	expect '([.methods[] | select(.method == "in_busy") | .samples[0]] | add) > 10 and method("in_idle") == 0
		and source("[unknown]") < 1'
}

# bats test_tags=guest
@test "a library that is loaded where another was, and never called, gets no sample" {
	with_few_and_many check_plugins
}

check_late() {
	follow late "$WORK/busy.so" -- --stacks
	ctl report "$TRIAL" --format collapsed | grep ';work ' >stacks
	grep -q 'main;late;call_often;work ' stacks
	run -1 grep -v 'main;late;call_often;work ' stacks
}

# bats test_tags=guest
@test "a library that is loaded late is unwound as a caller" {
	with_few_and_many check_late
}

check_orphan() {
	follow orphan -- --frequency 99
	expect ".trial.end == \"exited\" and ([.methods[] | select(.method == \"work\") | .samples[0]] | add) > 5
		and any(.processes[]; .pid != $PID)"
}

# bats test_tags=guest
@test "a trial goes on while a child lives that has not been sampled yet" {
	with_few_and_many check_orphan
}

check_pool() {
	reload "threads = $((THREADS + 200))"
	follow pool 100 400
	expect '.trial.end == "exited" and method("work") > 0 and (.threads | length) > 200'
}

# bats test_tags=guest
@test "threads that have ended do not count towards the limit" {
	with_few_and_many check_pool
}

check_work_then_exec() {
	follow work-then-exec ./other brief 0
	expect '([.methods[] | select(.method == "work") | .samples[0]] | add) > 100 and source("other") < 5
		and source("[unknown]") < 1'
}

@test "what a child does before an exec is not given to the new program" {
	build parked gcc parked.c -no-pie -pthread
	build other gcc behave.c -no-pie
	PARKED=./parked with_few_and_many check_work_then_exec
}

@test "the wall event sees a new child" {
	launch "$WORK/parked" 1100 go orphan
	begin --event wall
	touch go
	await_end
	ctl report "$TRIAL" --format collapsed >stacks
	grep -q ';work ' stacks
	grep -q ';usleep' stacks
}

@test "an exec by a thread other than the main one is followed, unless it is of a setuid program" {
	THREADS=10
	follow thread-execs "$WORK/split" 0.3
	expect 'method("seventy") > 40 and source("[unknown]") < 1 and warning("denied-samples") == ""'
	install -m 4755 "$WORK/split" secret
	follow thread-execs ./secret 0.01
	zstd -dc "state/$TRIAL.profile" >profile
	grep -aq parked profile
	run -1 grep -a "$DIR/secret" profile
}

@test "a child that is not dumpable is left out, and the report says so" {
	THREADS=1
	follow hidden-child
	expect 'method("work") == 0 and (warning("denied-samples") | test("^[0-9]+ samples were left out"))'
}

@test "30,000 mappings, with new ones arriving, cost no sample" {
	THREADS=1100
	follow keep-mapping
	expect '.events[0].lost == 0 and ([.methods[] | select(.method == "work") | .samples[0]] | add) > 400
		and warning("unknown-mapping") == ""'
}

@test "after sideband records are lost, a library and a child that came meanwhile are found" {
	launch "$WORK/parked" 1 go overrun again "$WORK/busy.so"
	begin --event cpu-clock
	kill -STOP "$(sampler_pid)"
	touch go
	wait_for "the overrun" grep -q overrun "out.$PID"
	kill -CONT "$(sampler_pid)"
	ctl report >/dev/null
	touch again
	await_end
	finish
	expect 'method("in_busy") > 10 and any(.processes[]; .name == "unseen" and .samples[0] > 100)'
	expect 'warning("lost-records") | test("records of forks and mappings were lost")'
}

@test "nothing of another user's processes reaches a resolver" {
	build private-program gcc behave.c
	launch "$WORK/split"
	begin
	background 0 strace -o records -s 1000000 -e trace=sendmsg -p "$(sampler_pid)"
	wait_for "strace to attach" grep -q "TracerPid:.$PID" "/proc/$(sampler_pid)/status"
	touch go
	as "$BOB" ./private-program spawn go 20 ./private-program brief 0
	as "$ALICE" ./private-program spawn go 20 ./private-program brief 0
	await_samples 300
	wait_for "a record of the target's thread" grep -q split records
	ctl report >/dev/null
	kill "$PID"
	wait "$PID" || true
	run -1 grep -e private-prog -e libc records
}

@test "threads that end within a period get a warning with the share that the samples miss" {
	ctl run --backend "$BACKEND" --event cpu-clock --format json --report-to report.json -- "$WORK/short_threads" >cpu_ns
	expect "(100 - 100 * .events[0].count / $(<cpu_ns)) as \$missed | \$missed > 20 and
		(warning(\"unsampled-time\") | capture(\"miss (?<share>[0-9]+)% of the CPU time\").share | tonumber | near(\$missed; 15))"
	ctl run --backend "$BACKEND" --format json --report-to report.json -- "$WORK/split" 0.3
	expect 'total > 100 and warning("unsampled-time") == ""'
	ctl run --backend "$BACKEND" --event cpu-clock --delay 10m --format json --report-to report.json -- \
		"$WORK/short_threads" >/dev/null
	expect '(warning("no-samples") | test("delay")) and warning("unsampled-time") == ""'
}

@test "stacks at a low frequency fit the ring" {
	launch "$WORK/split"
	profile 3 --stacks --frequency 19
	expect '.events[0].lost == 0 and total >= 3'
}

@test "a private run with stacks works under any limit on locked memory" {
	local limit
	for limit in 4 32 128 1040; do
		(ulimit -l "$limit" && without_service run --stacks --format json --report-to report.json -- "$WORK/split" 0.1)
		expect 'method("seventy") > 30'
	done
}

@test "a second trial that finds too little lockable memory has samples, or is refused" {
	stop_daemon
	# Root without CAP_IPC_LOCK is held to the limit as any user is.
	start_daemon prlimit --memlock=131072 setpriv --bounding-set -ipc_lock
	launch "$WORK/split"
	BACKEND=perf begin --stacks
	run ctl start --pid "$PID" --backend perf --stacks --duration 300ms --format json --report-to report.json
	if ((status == 0)); then
		expect 'total > 20'
	else
		says "cannot lock memory"
	fi
}

@test "a tree that needs more descriptors than there are is told so" {
	stop_daemon
	start_daemon prlimit --nofile=300
	launch sh -c "for i in \$(seq 100); do sleep 100 & done; echo ready; wait"
	run -1 ctl start --pid "$PID" --backend "$BACKEND" --tree
	says "need more descriptors than the 300 that the daemon may open"
	[[ $output != *"--backend $BACKEND"* ]]
}

@test "--tree reads the memory of a process that comes after hundreds of others" {
	launch sh -c "for i in \$(seq 300); do sleep 100 & done; '$WORK/jit'; :"
	profile 200 --tree
	expect 'method("alpha loop") > 50 and listing("alpha loop")[0].bytes == "480fafc0"'
}
