#!/usr/bin/env bats
# The configuration, the log, the manual pages, and a user who abuses the socket.

load helpers

@test "SIGHUP applies new settings, also for one user, and a mistake leaves the old ones" {
	launch_as "$BOB" "$WORK/split"
	local bobs=$PID
	launch "$WORK/split"
	reload "trials-per-user = 0" "[user $BOB]" "trials-per-user = 1"
	run -1 ctl start --pid "$PID"
	says '"trials-per-user"'
	as "$BOB" hotasmctl start --pid "$bobs"

	printf '# a comment\rtrials-per-user = 5\rtrails = 1\r' >hotasmd.conf
	run -1 hotasmd --config hotasmd.conf --check-config
	says 'hotasmd.conf:3: unknown setting "trails". Did you mean "trials"?'
	kill -HUP "$DAEMON"
	wait_for "the complaint" grep -q 'hotasmd.conf:3: .*The old settings stay in force' daemon.log
	run -1 ctl start --pid "$PID"
	reload ""
	ctl start --pid "$PID"
}

@test "an ambiguous value is refused at a reload, and at a start it is logged and removes nothing" {
	stop_daemon
	rm -r state
	cp -r "$SOURCE/tests/profiles/state-1" state
	echo "storage-age = 1M" >hotasmd.conf
	run -1 hotasmd --config hotasmd.conf --check-config
	says 'hotasmd.conf:1: "storage-age = 1M" is ambiguous: it could be minutes or months'
	start_daemon
	grep -q 'is ambiguous.*No stored trial is removed' daemon.log
	ctl status kept

	reload "storage-age = 100y"
	echo "storage-age = 30" >hotasmd.conf
	kill -HUP "$DAEMON"
	wait_for "the complaint" grep -q 'it has no unit.*The old settings stay in force' daemon.log
	ctl status kept
	reload "storage-age = 30s"
	run -1 ctl status kept
}

@test "with a group, only its members and root are served" {
	reload "group = users"
	run -1 ctl list
	says 'only the members of group 100, by the setting "group"'
	setpriv --reuid "$ALICE" --regid "$ALICE" --groups users hotasmctl list
	setpriv --reuid "$BOB" --regid users --clear-groups hotasmctl list
	hotasmctl list
	run -1 setpriv --bounding-set -sys_ptrace hotasmctl list
	says '"group"'
}

@test "a caller is who it was when its connection was accepted" {
	run -0 python3 - <<-'END'
		import os, socket, subprocess
		connection = socket.socket(socket.AF_UNIX)
		connection.connect(os.environ["HOTASM_SOCKET"])
		# Connections are accepted in order.
		subprocess.run(["hotasmctl", "list"], check=True)
		os.setresuid(61001, 61001, 61001)
		connection.sendall(b"\6\0\0\0\x08\1\x3a\2\x08\1")
		print(connection.recv(4096))
	END
	says '\x08\x012'
	run ! grep refuse daemon.log
}

@test "a request with a field from a later release is refused, wherever that is" {
	ask() {
		printf '%b' "$1" | as "$ALICE" socat -t 30 - "UNIX-CONNECT:$HOTASM_SOCKET" | tr -d '\0'
	}
	run ask '\x06\0\0\0\x08\x01\x3a\0\x78\x01'
	says "Request has no field 15 here. Upgrade and restart the daemon"
	run ask '\x08\0\0\0\x08\x01\x1a\x04\x0a\x02\x78\x01'
	says "Selector has no field 15"
	run ask '\x0a\0\0\0\x08\x01\x12\x06\x1a\0\x1a\x02\x78\x01'
	says "EventSpec has no field 15"
}

@test "the log has a line for each start, end and refusal, in which a name stays text" {
	cp "$WORK/split" $'a\n\033[2Jb'
	launch ./$'a\n\033[2Jb'
	profile 1
	run -1 as "$BOB" hotasmctl start --pid "$PID"
	run cat daemon.log
	((${#lines[@]} == 3))
	says "start: uid $ALICE, trial 1, pid $PID (a\\x0a\\x1b[2Jb): "
	says "end: uid $ALICE, trial 1, pid $PID (a\\x0a\\x1b[2Jb): stopped"
	says "refuse: uid $BOB, pid $PID: cannot profile"
}

@test "one user who floods the socket, reads nothing and stops their resolver leaves another their service" {
	launch_as "$BOB" "$WORK/waiter" 100 10000
	TRIAL=$(as "$BOB" hotasmctl start --pid "$PID")
	wait_for "the sandbox" as "$BOB" kill -STOP "$(resolver_pid)"
	local began=$SECONDS
	launch_as "$BOB" "$WORK/flood" "$HOTASM_SOCKET" 250
	wait_for "the flood to be counted" grep -q "refuse: uid $BOB: [0-9]* more refusals" daemon.log
	wait_for "a refusal for the rate" grep -q "refuse: uid $BOB: .*\"requests-per-second\"" daemon.log

	launch "$WORK/split"
	for _ in 1 2 3 4 5; do
		profile 50
		expect '.trial.end == "stopped" and total >= 50'
	done
	(($(grep -c "refuse: uid $BOB" daemon.log) <= 21 * (SECONDS - began + 4)))
}

@test "the manual pages have every command, flag and setting" {
	local pages=$HOTASM_PREFIX/share/man word
	MANWIDTH=1000 man -l "$pages/man1/hotasmctl.1" >client.txt
	for word in $(hotasmctl __complete ""); do
		grep -qE "(^ +|, )$word( |$)" client.txt || { echo "no command $word" && false; }
		hotasmctl __complete "$word" - >>flags
	done
	(($(sort -u flags | wc -l) > 30))
	while read -r word; do
		grep -qw -- "$word" client.txt || { echo "no flag $word" && false; }
	done <flags

	MANWIDTH=1000 man -l "$pages/man8/hotasmd.8" >daemon.txt
	for word in $(hotasmd --help | grep -oE -- '--[a-z-]+'); do
		grep -qw -- "$word" daemon.txt
	done
	diff <(sed -nE 's/^#([a-z-]+ =.*)/\1/p' "$SOURCE/packaging/hotasmd.conf" | sort) \
		<(MANWIDTH=1000 man -l "$pages/man5/hotasmd.conf.5" | sed '/^EXAMPLE/,$d' | sed -nE 's/^ +([a-z-]+ =.*)/\1/p' | sort)
}
