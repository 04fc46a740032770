# --count. The tests without the tag any-backend run once for each backend.

load helpers

DEFINITIONS+='def counter($name): .counters[] | select(.name == $name) | .value;'

count_run() {
	ctl run --backend "$BACKEND" --format json --report-to report.json "$@"
}

# from_perf EVENT: its count in stat.csv. A clock's is in ms.
from_perf() {
	awk -F, -v event="$1" '$3 == event { print $1 }' stat.csv
}

# agrees EVENT SCALE SHARE SLACK: hotasm's count is within SHARE of perf's times SCALE, give or take SLACK.
agrees() {
	local theirs
	theirs=$(from_perf "$1")
	echo "# $1: hotasm $(query "counter(\"$1\") / $2"), perf stat $theirs" >&3
	expect "$theirs > 0 and (counter(\"$1\") / $2 | near($theirs; $theirs * $3 + $4))"
}

is_stopped() {
	[[ $(ps -L -o state= -p "$1" | sort -u) == T ]]
}

@test "the counts of a process with many threads and children agree with perf stat's of the same work" {
	build touch_pages gcc touch_pages.c -pthread
	launch ./touch_pages 40 go
	local events=task-clock,page-faults,minor-faults,context-switches perf target=$PID
	# The target stands still until both tools count, so that they see the same work.
	kill -STOP "$target"
	wait_for "every thread to stop" is_stopped "$target"
	begin --count "$events"
	mkfifo control acknowledged
	exec 7<>control 8<>acknowledged
	background 0 perf stat -x, -o stat.csv -e "$events" -p "$target" --delay -1 --control fifo:control,acknowledged
	perf=$PID
	echo enable >&7
	read -r -t 60 <&8
	touch go
	kill -CONT "$target"
	wait_for "the work" grep -q '^done' "out.$target"
	finish
	kill -INT "$perf"
	wait_for "perf's counts" grep -q context-switches stat.csv

	expect 'counter("page-faults") >= 60000 and all(.counters[]; .running_share == 1 and .kernel)'
	agrees page-faults 1 0 10
	agrees minor-faults 1 0 10
	agrees task-clock 1e6 0.03 0
	agrees context-switches 1 0.03 5
	expect 'warning("uncounted-threads") == "" and
		.ratios == [{name: "cpus_used", value: .ratios[0].value}] and
		(.ratios[0].value * .trial.seconds * 1e9 / counter("task-clock") | near(1; 0.05))'
}

@test "run counts from the exec, as perf stat does, and the report gives each operation's share" {
	build touch_pages gcc touch_pages.c -pthread
	perf stat -x, -o stat.csv -e page-faults ./touch_pages 10
	count_run --count page-faults --count ' Task-Clock' -o saved -- ./touch_pages 10
	agrees page-faults 1 0.03 0
	ctl report saved --operations 30 --format json >report.json
	expect '.counters[0].per_operation | . >= 500 and . < 550'
	run -0 ctl report saved --operations 30
	[[ $output =~ Counters.*\ 5[0-9.]+\ /op\ +page-faults.*ns/op\ +Task-Clock,\ [0-9.]+\ CPUs\ used ]]
	as "$ALICE" "$HOTASM_RELEASED/bin/hotasmctl" report saved --format json >report.json
	expect '.trial.command == "touch_pages"'
}

# bats test_tags=any-backend
@test "--tree counts existing children once, --tid one thread, and --delay nothing of the delay" {
	build touch_pages gcc touch_pages.c -pthread
	launch sh -c './touch_pages 10 go; :'
	local tree delayed child thread
	child=$(pgrep -P "$PID")
	thread=$(ps -L -o tid= -p "$child" | tail -n 1 | tr -d ' ')
	begin --tree --count page-faults --event wall
	tree=$TRIAL
	begin --tree --count page-faults --delay 10m
	delayed=$TRIAL
	PID=$child begin --tid "$thread" --count page-faults
	touch go
	wait_for "the work" grep -q '^done' "out.$PID"
	finish
	expect 'counter("page-faults") | . >= 500 and . < 1000'
	TRIAL=$tree finish
	expect 'counter("page-faults") | . >= 15000 and . < 17000'
	TRIAL=$delayed finish
	expect 'counter("page-faults") == 0'

	launch "$WORK/split"
	begin --count task-clock --delay 400ms --duration 100ms
	await_end
	finish
	expect 'counter("task-clock") | . > 0 and . < 3e8'
}

# bats test_tags=any-backend
@test "a setuid program is not counted, and a child that is not dumpable withholds the counts" {
	build touch_pages gcc touch_pages.c -pthread
	chmod 4755 touch_pages
	count_run --count page-faults -- sh -c './touch_pages 30; :'
	expect 'counter("page-faults") | . > 0 and . < 1000'

	launch "$WORK/parked" 1 go hidden-child
	begin --count task-clock --frequency 1
	touch go
	await_end
	finish
	expect '.counters == [] and (warning("counters-withheld") | test("not dumpable"))'
}

# bats test_tags=any-backend
@test "counting keeps to the daemon's settings and descriptors, and says what it cannot count" {
	run ! count_run --count page-fault -- true
	says 'unknown event "page-fault"'
	run ! count_run --count wall -- true
	says "can only be sampled"
	if ! perf stat -x, -e instructions true 2>&1 | grep -q '^[1-9]'; then
		run ! count_run --count faults,instructions -- true
		says 'cannot count the event "instructions": this machine has no hardware counters'
	fi
	reload "kernel = off" "events = 2"
	run ! count_run --count faults,task-clock,cpu-clock -- true
	says 'past the limit "events" of 2'
	run ! count_run --count cs -- true
	says 'cannot count the event "cs": it counts only in kernel mode, and hotasmd.conf has "kernel = off"'
	# Each page of dd's buffer is first touched by the kernel.
	local reader=(dd if=/dev/zero of=/dev/null bs=1M count=1 status=none) user_only
	count_run --count faults -- "${reader[@]}"
	expect '.counters[0].kernel == false'
	user_only=$(query 'counter("faults")')

	stop_daemon
	: >hotasmd.conf
	start_daemon prlimit --nofile=600
	count_run --count faults -- "${reader[@]}"
	expect "counter(\"faults\") > $user_only + 200"
	launch "$WORK/parked" 100 go hidden-child
	run -1 ctl start --pid "$PID" --tid "$(ps -L -o tid= -p "$PID" | tr -d ' ' | head -n 64 | paste -sd,)" \
		--count faults,cs,migrations,task-clock,cpu-clock,minor-faults,major-faults,faults:u
	says "need more descriptors than the 600"
}

# bats test_tags=any-backend
@test "a daemon without root counts user mode, and refuses what it would count as 0" {
	without_service run --count page-faults --format json --report-to report.json -- true
	expect 'counter("page-faults") > 0 and .counters[0].kernel == false'
	run ! without_service run --count context-switches -- true
	says "a daemon that is not root"
}

# bats test_tags=any-backend
@test "only a request to count has the version that the released daemon refuses" {
	cat >versions.py <<-'PYTHON'
		import socket
		server = socket.socket(socket.AF_UNIX)
		server.bind("mock")
		server.listen()
		print("ready", flush=True)
		while True:
		    peer = server.accept()[0]
		    print("version", peer.recv(65536)[5], flush=True)
		    peer.sendall(b"\4\0\0\0\x08\1\x08\1")
	PYTHON
	launch /usr/bin/python3 versions.py
	HOTASM_SOCKET=$DIR/mock run -1 ctl start --pid "$PID"
	HOTASM_SOCKET=$DIR/mock run -1 ctl start --pid "$PID" --count page-faults
	[[ $(xargs <"out.$PID") == "ready version 1 version 2" ]]
}
