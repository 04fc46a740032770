# Many threads, many processes, containers and several events. This file runs once for each backend.

load helpers

run_and_report() {
	ctl run --backend "$BACKEND" --format json --report-to report.json "$@"
}

@test "among thousands of threads that come and go, no busy one is missed or counted twice" {
	# The perf backend needs descriptors for each thread and CPU.
	local idle=5000 tid cpu_ns
	[[ $BACKEND == bpf ]] || idle=$((2000 / $(nproc)))
	launch "$WORK/crowd" "$idle" go
	begin --event cpu-clock
	[[ $BACKEND == perf ]] || (($(find "/proc/$(sampler_pid)/fd" | wc -l) < idle + 500))
	touch go
	wait_for "the work" grep -q '^done' "out.$PID"
	finish
	[[ $(grep -c '^[0-9]' "out.$PID") == 6 ]]
	while read -r tid cpu_ns; do
		expect "[.threads[] | select(.tid == $tid) | .weight[0]] | add / $cpu_ns | near(1; 0.15)"
	done < <(grep '^[0-9]' "out.$PID")
	expect 'method("measured_work") > 70'
}

@test "run names a compiler's code through make" {
	cp -r "$SOURCE/common" .
	chmod -R a+rwX common
	local sources=(common/{base,cursor,log,map,os/io,os/proc,os/spawn,quantity,suggest,text}.c)
	run_and_report -- make -s -j2 CFLAGS="-O2 -D_GNU_SOURCE -I." "${sources[@]/%.c/.o}"
	expect 'source("cc1") > 40 and source("[unknown]") < 1 and .trial.command == "make"'
	expect '[.processes[] | select(.name == "cc1")] | length == 10'
	ctl report --process cc1 --format json >report.json
	expect 'source("make") == 0 and all(.processes[]; .name == "cc1")'
	ctl report | grep -qF '....[Processes]....'
}

@test "a thousand processes that live 5 ms each have names" {
	touch go
	run_and_report -- "$WORK/behave" spawn go 1000 "$WORK/behave" brief 0.005
	expect 'method("second_work") > 60 and source("[unknown]") < 1 and (.processes | length) > 990'
}

# bats test_tags=core
@test "start follows new children, and with --tree those that exist" {
	launch sh -c "'$WORK/split' & '$WORK/behave' spawn go 1 '$WORK/behave' brief 0.4 & wait"
	wait_for "the second child" pgrep -P "$PID" -x behave
	local shell=$PID
	begin --tree
	local whole=$TRIAL
	PID=$(pgrep -P "$shell" -x behave)
	begin
	touch go
	await_end
	finish
	expect 'method("second_work") > 80 and method("seventy") == 0'
	TRIAL=$whole
	finish
	expect 'method("second_work") > 10 and method("seventy") > 10'
}

# bats test_tags=core
@test "a child that execs a setuid program yields nothing after the exec" {
	build secret gcc behave.c -static -Dsecond_work=secret_work
	chmod 4755 secret
	touch go
	run_and_report --frequency 9999 -- "$WORK/behave" spawn go 1000 ./secret brief 0.002
	expect 'total > 100 and source("secret") == 0 and method("secret_work") == 0 and source("[unknown]") == 0'
	zstd -dc state/1.profile >profile
	run -1 grep -a -e "$DIR/secret" -e secret_work profile
}

# Prints how many of the resolver's descriptors lead to the memory that a process has now.
count_readable() {
	python3 - "$(resolver_pid)" "$1" <<-'PYTHON'
		import ctypes, os, sys
		resolver, child = map(int, sys.argv[1:])
		address = int(open(f"/proc/{child}/maps").read().split("-")[0], 16)
		count = 0
		for fd in os.listdir(f"/proc/{resolver}/fd"):
		    copy = ctypes.CDLL(None).syscall(438, os.pidfd_open(resolver), int(fd), 0)  # pidfd_getfd
		    if copy >= 0 and os.readlink(f"/proc/self/fd/{copy}") == f"/proc/{child}/mem":
		        # One that was opened before an exec leads to memory that is gone.
		        count += len(os.pread(copy, 4, address)) > 0
		print(count)
	PYTHON
}

@test "no descriptor of a setuid program's memory reaches the resolver" {
	install -m 4755 "$WORK/behave" secret
	cp "$WORK/behave" plain
	launch "$WORK/behave" spawn go 1 /bin/sh -c './secret two-threads & ./plain two-threads'
	begin
	touch go
	wait_for "the children" sh -c "test \$(grep -c ready out.$PID) = 3"
	ctl report >/dev/null
	local secret plain
	secret=$(pgrep -s "$PID" -x secret)
	plain=$(pgrep -s "$PID" -x plain)
	[[ $(count_readable "$plain") == 1 && $(count_readable "$secret") == 0 ]]
	await_samples 100
	finish
	expect 'source("plain") > 50 and source("secret") == 0'
}

@test "several events get a column each, weighted by their periods" {
	launch "$WORK/behave" fault
	profile 1000 --event cpu-clock,page-faults:u
	expect '[.events[].name] == ["cpu-clock", "page-faults:u"] and all(.events[]; .samples > 50)'
	expect '.events[1].count as $all | $all > .events[1].samples and (.methods[] | select(.method == "touch_pages") | .weight[1] > 0.9 * $all)'
	ctl report | grep -q 'Column 2: page-faults:u'
	profile 100 --event faults --period 50
	expect '.events[0].count == 50 * total and method("touch_pages") > 90'
}

@test "JIT code in a container is named from outside and from inside, and containers do not share trials" {
	launch_container "$WORK/jit"
	local first=$PID
	launch_container "$WORK/jit"
	local second=$PID

	profile 200
	expect 'method("alpha loop") > 80 and listing("alpha loop")[0].bytes == "480fafc0"'
	inside "$second" hotasmctl start --pid 1 --backend "$BACKEND" --duration 300ms --format json >report.json
	expect 'method("alpha loop") > 80 and listing("alpha loop")[0].bytes == "480fafc0" and .threads[0].tid == 1'

	local own
	own=$(query .trial.id)
	inside "$second" hotasmctl list --format json | jq -e "[.trials[].id] == [$own]"
	inside "$first" hotasmctl list --format json | jq -e '.trials == []'
	run -1 inside "$first" hotasmctl report "$own"
	says "no such trial"
	run -1 inside "$first" hotasmctl list --all
	says "only root"
	run -1 inside "$first" hotasmctl start --pid "$second"
	says "no such process"
}
