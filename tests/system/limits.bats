#!/usr/bin/env bats
# Each limit, just below and just past it. Every process has a cap on its memory and its CPU time.

load helpers

setup() {
	enter_directory
	[[ -n ${HOTASM_TEST_SANITIZERS-} ]] || CAPPED=(prlimit --data=$((256 << 20)) --cpu=20)
	start_daemon "${CAPPED[@]}"
}

ctl() {
	as "$ALICE" timeout 30 "${CAPPED[@]}" hotasmctl "$@"
}

# refused LIMIT FLAGS...
refused() {
	run -1 ctl start --pid "$PID" "${@:2}"
	says "\"$1\""
}

# ends_at LIMIT: the trial ends by itself, and keeps its samples.
ends_at() {
	await_end
	finish
	expect ".trial.end == \"limit\" and total > 0 and (warning(\"limit\") | contains(\"\\\"$1\\\"\"))"
}

# goes_on: the trial lasts until it is stopped, even past a checkpoint, and reaches no limit.
goes_on() {
	await_samples 20
	ctl report "$TRIAL" >/dev/null
	finish
	expect '.trial.end == "stopped" and total > 0 and warning("limit") + warning("resolver-memory") == ""'
}

# goes_on_with SETTING FLAGS...: as the warning advises, the limit is raised for another trial on $PID.
goes_on_with() {
	reload "$1"
	begin "${@:2}"
	goes_on
}

# launch_python CODE [UID]: runs the code once "go" exists, and is busy before and after.
launch_python() {
	launch_as "${2:-$ALICE}" /usr/bin/python3 -uc "
import mmap, os, threading, time
print('ready')
while not os.path.exists('go'): sum(range(9999))
$1
while True: sum(range(9999))"
}

go() {
	await_samples 20
	touch go
}

# list_much LINES: makes the perf map of $PID that much longer, which takes its resolver 20 bytes for each.
list_much() {
	seq "$1" | sed 's/$/0 8 f/' >>"/tmp/perf-$PID.map"
}

@test "request-size, and the fixed limits on what a request names" {
	launch "$WORK/split"
	begin --name "$(printf 'n%.0s' {1..64})"
	run -1 ctl start --pid "$PID" --name "$(printf 'n%.0s' {1..65})"
	says "at most 64 bytes"
	run -1 ctl start --pid "$PID" --event "r$(printf '0%.0s' {1..128})"
	says "at most 128 bytes"
	run -1 ctl start --pid {1..65}
	says "at most 64 pids"
	run -1 setpriv --reuid "$ALICE" --groups "$(seq -s, 4097)" hotasmctl list
	says "more than 4096 groups"
	reload "request-size = 256"
	run -1 ctl status "$(printf 'n%.0s' {1..242})"
	says "no such trial"
	run -1 ctl status "$(printf 'n%.0s' {1..247})"
	says '"request-size"'
}

@test "connections-per-user, also when they only wait" {
	reload "connections-per-user = 4"
	launch "$WORK/flood" "$HOTASM_SOCKET" 3 once
	ctl list
	launch "$WORK/flood" "$HOTASM_SOCKET" 1 once
	run -1 ctl list
	says '"connections-per-user"'
	as "$BOB" hotasmctl list
}

@test "requests-per-second" {
	reload "[user $ALICE]" "requests-per-second = 1"
	run -1 as "$ALICE" sh -ec 'for i in $(seq 100); do hotasmctl list; done'
	says '"requests-per-second" of 1'
	as "$BOB" hotasmctl list
	wait_for "the rate to allow more" ctl list
}

# bats test_tags=any-backend
@test "a request that stays half sent, or a first one that never comes, is refused, but a later one may take its time" {
	launch "$WORK/behave" idle
	mkfifo input
	as "$ALICE" hotasmctl start --pid "$PID" --attached -o saved <input >id 3>&- &
	local client=$!
	exec 4>input
	wait_for "the trial" test -s id
	background "$ALICE" socat -u "UNIX-CONNECT:$HOTASM_SOCKET" -
	run as "$ALICE" timeout 30 socat -t 30 - "UNIX-CONNECT:$HOTASM_SOCKET,shut-none" < <(printf '\x40\0\0\0half')
	says "the rest of the request did not come in time"
	wait_for "the silent one to be refused" grep -aq "the first request did not come in time" "out.$PID"
	TRIAL=$(<id) trial_is '.end == "running"'
	exec 4>&-
	wait "$client"
}

@test "trials-per-user and trials" {
	reload "trials-per-user = 2" "trials = 3"
	launch "$WORK/behave" idle
	begin
	begin
	refused trials-per-user
	launch_as "$BOB" "$WORK/behave" idle
	as "$BOB" hotasmctl start --pid "$PID"
	run -1 as "$BOB" hotasmctl start --pid "$PID"
	says '"trials"'
	ctl stop "$TRIAL"
	as "$BOB" hotasmctl start --pid "$PID"
}

@test "root has a trial left when users have taken them all, and a barred user is told so" {
	reload "trials = 1" "trials-per-user = 0" "[user $ALICE]" "trials-per-user = 1"
	launch "$WORK/behave" idle
	begin
	run -1 setpriv --bounding-set -sys_ptrace hotasmctl start --pid "$PID"
	says 'you may not start trials: "trials-per-user" is 0 for you. Ask an administrator'
	hotasmctl start --pid "$PID"
	run -1 hotasmctl start --pid "$PID"
}

@test "trial-length, events, frequency and stack-bytes" {
	reload "trial-length = 300ms" "events = 2" "frequency = 2000" "stack-bytes = 4K"
	launch "$WORK/split"
	refused trial-length --delay 100ms --duration 201ms
	refused events --event cpu-clock,page-faults,context-switches
	refused stack-bytes --stack-bytes 4097
	begin --event cpu-clock,page-faults --stack-bytes 4096 --frequency 1001
	ends_at trial-length
	expect '.trial.frequency == 1000 and (warning("frequency-clamped") | test("frequency"))'
	begin --delay 100ms --duration 200ms --event wall --frequency 1001
	await_end
	finish
	expect '.trial.end == "duration" and .trial.frequency == 1000 and warning("frequency-clamped") != ""'
}

@test "threads, at the start and later" {
	reload "threads = 3"
	launch_python "for _ in range(3): threading.Thread(target=time.sleep, args=[99]).start()"
	begin
	go
	ends_at threads
	refused threads
	goes_on_with "threads = 4"
}

@test "threads-per-user, at the start and later" {
	reload "threads-per-user = 7"
	launch_python "for _ in range(3): threading.Thread(target=time.sleep, args=[99]).start()"
	begin
	local first=$TRIAL
	begin
	go
	wait_for "one of the two to end" sh -c "grep -q 'limit: .*threads-per-user' daemon.log"
	refused threads-per-user
	ctl list --format json | jq -e '[.trials[].end] | sort == ["limit", "running"]'
	ctl rm "$first" "$TRIAL"
	begin
	goes_on_with "threads-per-user = 8"
}

@test "processes, at the start and later" {
	reload "processes = 2"
	launch_python "for _ in range(2): os.fork() or time.sleep(99)"
	begin
	go
	ends_at processes
	refused processes --tree
	goes_on_with "processes = 3" --tree
}

@test "mappings" {
	launch_python "kept = [mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC) for _ in range(11)]"
	reload "mappings = $(($(grep -c ' ..x. .*[^l].$' "/proc/$PID/maps") + 10))"
	begin
	go
	ends_at mappings
	goes_on_with "mappings = 1000"
}

@test "perf-map-entries, a map past 4 GiB, and name-length" {
	reload "perf-map-entries = 1000" "name-length = 16"
	JIT_NAME=0123456789abcdefX launch "$WORK/jit"
	list_much 999
	profile 50
	expect 'method("0123456789abcdef...") > 80'
	list_much 1
	profile 50
	expect 'matching("^0123") == 0 and (warning("perf-map-limit") | test("perf-map-entries"))'
	truncate -s 4G "/tmp/perf-$PID.map"
	profile 50
	expect 'matching("^0123") == 0 and (warning("perf-map-limit") | test("4 GiB"))'
}

@test "frames" {
	launch "$WORK/split"
	profile 50 --stacks
	local depth
	depth=$(ctl report --format collapsed | grep -m 1 ';seventy ' | tr ';' '\n' | wc -l)
	reload "frames = $depth"
	profile 50 --stacks
	ctl report --format collapsed | grep -q '^\[truncated\];.*;main;seventy '
	reload "frames = $((depth + 1))"
	profile 50 --stacks
	ctl report --format collapsed | grep -q '^_start;.*;main;seventy '
}

# bats test_tags=memory
@test "resolver-memory" {
	reload "resolver-memory = 24M"
	launch "$WORK/jit"
	begin
	await_samples 50
	ctl report >/dev/null
	list_much 1000000
	ends_at resolver-memory
	goes_on_with "resolver-memory = 200M"
}

# bats test_tags=memory
@test "memory-per-user ends the largest trial, and then admits no more" {
	reload "memory-per-user = 32M"
	launch "$WORK/jit"
	local small
	small=$(ctl start --pid "$PID")
	launch "$WORK/jit"
	begin
	await_samples 50
	list_much 1500000
	ends_at memory-per-user
	TRIAL=$small trial_is '.end == "running"'
	goes_on_with "memory-per-user = 1G"

	reload "memory-per-user = 8M"
	launch "$WORK/behave" idle
	run -1 as "$ALICE" sh -ec "for i in \$(seq 30); do hotasmctl start --pid $PID; done"
	says '"memory-per-user"'
}

# bats test_tags=memory
@test "memory-per-user holds for a trial that is being stopped too" {
	reload "memory-per-user = 16M"
	launch "$WORK/jit"
	begin
	await_samples 50
	ctl report >/dev/null
	local resolver
	resolver=$(resolver_pid)
	kill -STOP "$resolver"
	list_much 10000000
	background "$ALICE" hotasmctl stop "$TRIAL"
	kill -CONT "$resolver"
	ends_at memory-per-user
	expect 'warning("limit") | test("last checkpoint")'
}

# bats test_tags=memory
@test "memory is taken from the user who has the most" {
	reload "memory = 32M"
	launch_as "$BOB" "$WORK/jit"
	as "$BOB" hotasmctl start --pid "$PID"
	launch "$WORK/jit"
	begin
	await_samples 50
	list_much 1500000
	ends_at memory
	as "$BOB" hotasmctl status --format json | jq -e '.trial.end == "running"'
	goes_on_with "memory = 1G"
}

@test "samples-per-second lowers the frequency, keeps the shares and the CPU time, and leaves another user theirs" {
	reload "samples-per-second = 2000"
	launch_as "$BOB" "$WORK/waiter" 1000 9000
	as "$BOB" hotasmctl start --pid "$PID"
	launch "$WORK/split"
	for BACKEND in perf bpf; do
		profile 3000 --event cpu-clock --frequency 20000
		expect '(warning("frequency-lowered") | test("samples-per-second")) and total / .trial.seconds < 2400'
		expect '(.events[0].count / .threads[0].cpu_ns | near(1; 0.15))
			and (.events[0].count as $all | .methods[0] | .method == "seventy" and (.weight[0] / $all | near(0.7; 0.06)))'
	done
	as "$BOB" hotasmctl stop --format json >report.json
	expect 'total > 0 and warning("frequency-lowered") == ""'
}

@test "stored-trials-per-user, storage-per-user and storage-age remove the oldest, and list says so" {
	reload "stored-trials-per-user = 3"
	launch_as "$BOB" "$WORK/behave" idle
	as "$BOB" hotasmctl start --pid "$PID" --duration 1ms -o /dev/null
	launch "$WORK/split"
	for _ in 1 2 3 4; do
		profile 20
	done
	holds() {
		ctl list --format json | jq -e "[.trials[].id] == $1"
	}
	holds '[3, 4, 5]'
	run -0 ctl list
	says "1 of your oldest trials were removed"

	reload "storage-per-user = $(($(ctl list --format json | jq '[.trials[].profile_bytes] | add') - 1))B"
	holds '[4, 5]'
	reload "[user $ALICE]" "storage-age = 1s"
	wait_for "the trials to expire" holds '[]'
	[[ $(ls state) == $'1.profile\n1.trial\nnext-id' ]]
}

# store_one UID: a trial with a tiny profile, which takes 8K of the disk.
store_one() {
	as "$1" hotasmctl start --pid "${IDLE[$1]}" --duration 1ms -o /dev/null
}

# has_stored UID IDS
has_stored() {
	[[ $(as "$1" hotasmctl list --format json | jq -c '[.trials[].id]') == "$2" ]]
}

launch_idle() {
	local uid
	for uid; do
		launch_as "$uid" "$WORK/behave" idle
		IDLE[uid]=$PID
	done
}

@test "storage leaves each user half of what the others leave, removes only their own trials, and never holds root" {
	local third=61003
	reload "storage = 64K"
	launch_idle "$ALICE" "$BOB" "$third" 0
	for _ in 1 2 3 4 5; do store_one "$ALICE"; done
	has_stored "$ALICE" '[2,3,4,5]'
	for _ in 6 7 8; do store_one "$BOB"; done
	has_stored "$BOB" '[7,8]'
	store_one "$third"
	store_one "$ALICE"
	has_stored "$ALICE" '[3,4,5,10]'

	reload "storage = 16K"
	hotasmctl rm 9
	run -1 store_one "$third"
	says 'at the limit "storage"'
	for _ in 11 12 13; do store_one 0; done
	hotasmctl list --all --format json | jq -e '[.trials[].id] == [3, 4, 5, 7, 8, 10, 11, 12, 13]'
}

@test "by default, a user who keeps on storing leaves room on a small disk" {
	stop_daemon
	start_daemon unshare --mount sh -ec 'mount -t tmpfs -o size=96K none state && exec "$@"' sh
	launch_idle "$ALICE" "$BOB"
	TRIAL=$(as "$BOB" hotasmctl start --pid "$PID")
	for _ in {1..12}; do store_one "$ALICE"; done
	run -0 ctl list
	says 'of your oldest trials were removed'
	as "$BOB" hotasmctl stop --format json >report.json
	expect '.trial.end == "stopped"'
}

@test "running trials that outgrow their share of storage end, and earn their user no more" {
	reload "storage = 16K"
	launch_idle "$ALICE"
	begin
	ctl report 1 >/dev/null
	begin
	ctl report 2 >/dev/null
	await_end
	trial_is '.end == "limit"'
	grep -q 'trial 2, .*limit: .*share of the limit "storage"' daemon.log
	ctl stop 1
	has_stored "$ALICE" '[1]'
	reload "storage = 10M"
	begin
	ctl report "$TRIAL" >/dev/null
	launch "$WORK/split"
	begin
	goes_on
}

@test "a profile that outgrows storage-per-user ends its trial" {
	reload "storage-per-user = 1K"
	launch_python ""
	begin
	await_samples 200
	finish
	expect '.trial.end == "limit" and (warning("limit") | test("storage-per-user"))'
	goes_on_with "storage-per-user = 10M"
}

@test "running trials that together outgrow storage-per-user lose one" {
	launch_python "os.kill(os.getpid(), 19)"
	begin
	begin
	await_samples 200
	touch go
	wait_for "the target to stop" grep -q 'State:.T' "/proc/$PID/status"
	ctl report 1 >/dev/null
	ctl report 2 >/dev/null
	reload "storage-per-user = $(ctl list --format json | jq '[.trials[].profile_bytes] | (add + max) / 2 | floor')B"
	wait_for "one to end" grep -q "limit: its user's running trials passed the limit \"storage-per-user\"" daemon.log
	ctl list --format json | jq -e '[.trials[] | select(.end == "running")] | length == 1'
}

@test "replies that are never read stop their user's requests" {
	launch "$WORK/behave" idle
	begin
	finish
	truncate -s 4M state/1.profile
	reload "storage-per-user = 3M"
	background "$ALICE" sh -c "{ printf '\4\0\0\0\10\1\42\0' && sleep 100; } | socat -u - UNIX-CONNECT:$HOTASM_SOCKET"
	wait_for "a refusal" sh -c "setpriv --reuid $ALICE hotasmctl list 2>&1 | grep -q 'replies that they have not read'"
	as "$BOB" hotasmctl list
	kill -- "-$PID"
	wait_for "the connection to close" ctl list
}

@test "a configuration past 1 MiB and a profile past 1 GiB are refused" {
	head -c 1M /dev/zero | tr '\0' '\n' >large
	"${CAPPED[@]}" hotasmd --config large --check-config
	echo >>large
	run -1 "${CAPPED[@]}" hotasmd --config large --check-config
	says "1 MiB"
	cp "$SOURCE/tests/profiles/format-1.hotasm" large
	truncate -s $((2 ** 30 + 1)) large
	run -1 ctl report large
	says "1 GiB"
}
