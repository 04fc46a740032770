#!/usr/bin/env bats
# What the service says of the trials that it stores is true.

load helpers

@test "an ended trial is synced: its profile, its record and the directory, and never by the event loop" {
	stop_daemon
	# LeakSanitizer cannot work under a tracer.
	start_daemon env ASAN_OPTIONS=detect_leaks=0 strace -D -f -b execve -y -e trace=fsync,fdatasync -o syncs
	launch "$WORK/split"
	profile 1
	has_synced() {
		sed -n '/1\.profile>/,$p' syncs | tr -d '\n' | grep -q '/1\.trial>.*/next-id>.*/state>'
	}
	wait_for "the syncs" has_synced
	run ! grep "^$DAEMON .*sync(" syncs
}

@test "a trial whose profile a power failure tore says so" {
	launch "$WORK/split"
	profile 1
	stop_daemon
	: >state/1.profile
	start_daemon
	finish
	expect 'total == 0 and (warning("interrupted") | test("power failure"))'
}

@test "rm fails while the store cannot be written, and the trial stays" {
	stop_daemon
	start_daemon setpriv --bounding-set -dac_override
	launch "$WORK/split"
	profile 1
	begin
	ctl report >/dev/null
	chmod 500 state
	for TRIAL in 1 2; do
		run -1 ctl rm "$TRIAL"
		says "cannot remove trial $TRIAL from the daemon's state directory: Permission denied"
		trial_is '.profile_bytes > 0'
	done
	chmod 700 state
	ctl rm 1 2
	[[ $(ls state) == next-id ]]
}

@test "a start whose client has gone leaves no trial" {
	launch "$WORK/behave" idle
	kill -STOP "$DAEMON"
	# The process stays, so that the daemon can still tell who it is.
	launch /usr/bin/python3 -uc "
import os, socket, time
pid = bytes([$PID & 127 | 128, $PID >> 7 & 127 | 128, $PID >> 14 & 127 | 128, $PID >> 21])
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(os.environ['HOTASM_SOCKET'])
    connection.sendall(b'\x09\0\0\0\x08\1\x12\5\x08' + pid)
print('ready')
time.sleep(100)"
	kill -CONT "$DAEMON"
	wait_for "the trial to end" grep -q "end: uid $ALICE, trial 1" daemon.log
	ctl list --format json | jq -e '.trials == []'
}

# bats test_tags=any-backend
@test "a checkpoint that could not be renewed says its age, however often others ask" {
	launch "$WORK/split"
	begin
	await_samples 20
	ctl report >/dev/null
	local resolver
	resolver=$(resolver_pid)
	kill -STOP "$resolver"
	touch -d '1000 seconds ago' state/1.profile
	background "$ALICE" sh -c 'while :; do timeout 1 hotasmctl report; done'
	ctl report 2>warnings >/dev/null
	grep -qE 'warning: this profile is a checkpoint from 10[0-9]{2} s ago' warnings
	kill -CONT "$resolver"
}
