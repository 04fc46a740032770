# The jobs of a tree: their parents, times and command lines, as text, JSON and a trace.
# bats file_tags=any-backend

load helpers

run_and_report() {
	ctl run --backend "$BACKEND" --format json --report-to report.json -o saved "$@"
}

@test "a parallel build names its slowest file, agrees with time, and loads as a trace" {
	cp -r "$SOURCE/common" .
	chmod -R a+rwX common
	# One file is several times the work of any other.
	{
		echo '#include "common/map.c"'
		seq -f 'unsigned f%.0f(unsigned n) { unsigned s = 1; while (n--) s = s * s %% (n | 1) + __LINE__; return s; }' 100
	} >common/slow.c
	printf '%s\n' '%.o: %.c' $'\t/usr/bin/time -f "%e %U %S" -o $<.time gcc -O2 -D_GNU_SOURCE -I. -c $< -o $@' >Makefile
	local sources=(common/{slow,base,cursor,quantity,text}.c) file elapsed user system
	run_and_report -- make -s -j2 "${sources[@]/%.c/.o}"

	expect '[.processes[] | select(.name == "cc1")] | length == 5'
	expect '[.processes[] | select(.parent == null) | .argv[0]] == ["make"] and all(.processes[]; .ended)'
	for file in "${sources[@]}"; do
		read -r elapsed user system <"$file.time"
		# The driver lives within what time measures, and time's own process around it. time rounds down to 10 ms.
		expect ".processes as \$all | def seconds: (.end_ns - .start_ns) / 1e9;
			(\$all[] | select(.name == \"cc1\" and any(.argv[]; . == \"$file\")) | .parent) as \$pid
			| (\$all[] | select(.pid == \$pid)) as \$driver
			| (\$driver | seconds) <= $elapsed + 0.01
			and (\$all[] | select(.pid == \$driver.parent) | seconds) >= $elapsed
			and ([\$all[] | select(.pid == \$pid or .parent == \$pid) | .cpu_ns] | add / 1e9
				| near($user + $system; 0.04 + 0.15 * $user))"
	done

	ctl report saved --show processes >text
	cat text
	grep -A 2 -F '[Jobs, longest first]' text | grep -E ' cc1 .*common/slow\.c'
	grep -F '[Stretches in which one job ran alone]' text
	(($(LC_ALL=C.UTF-8 wc -L <text) <= 140))

	ctl report saved --format trace >trace.json
	node "$WORK/page/read_trace.mjs" trace.json >slices.json
	expect "length == $(query '.processes | length')" slices.json
	local slow
	slow=$(query '.processes[] | select(.name == "cc1" and any(.argv[]; . == "common/slow.c"))')
	expect "$slow as \$job | .[] | select(.name == \"cc1 common/slow.c\")
		| .below == \$job.parent and (.us | near((\$job.end_ns - \$job.start_ns) / 1000; 1))" slices.json
	expect '[.[].lane] | unique | length <= 3' slices.json
}

@test "every short process is listed, and none has its parent's or an earlier program's command line" {
	run_and_report -- bash -c 'for i in {1..100}; do env /bin/true "$i"; done; (sleep 0.1; exec /bin/true last); :'
	expect '.trial.pid as $pid | [.processes[] | select(.name == "true")] | length == 101
		and all(.parent == $pid and .ended and .start_ns < .end_ns)
		and all(.argv[0] == "/bin/true" or (.argv == [] and .argv_state == "unknown"))'
}

@test "a command line stays text, and says when it is cut" {
	launch bash -c 'echo ready; read -r <> <(:)' $'\e[2J\xff\n' "" "$(printf '%020000d' 0)"
	begin
	finish -o saved
	expect '.processes[] | select(.parent == null) | .argv[3:5] == ["\\x1b[2J\\xff\\x0a", ""] and .argv_state == "cut"
		and (.argv[5] | length | . > 16000 and . < 16384) and .ended == false and .start_ns == 0'
	run -0 ctl report saved --show processes
	says "[cut]"
	says "the first 16 KiB"
	[[ $output != *$'\e'* ]]
}

has_secret() {
	python3 -c 'import sys; data = sys.stdin.buffer.read(); sys.stdout.buffer.write(data[data.index(b"\x28\xb5\x2f\xfd"):-8])' <"$1" |
		zstd -dc >unpacked
	[[ -s unpacked ]] && grep -c hunter2 unpacked
}

@test "--no-command-lines and read-memory = off keep command lines out of a profile" {
	launch bash -c 'echo ready; read -r <> <(:)' hunter2
	begin
	finish -o with
	[[ $(has_secret with) == 1 ]]
	ctl report with --no-command-lines -o stripped --format json >report.json
	[[ $(has_secret stripped) == 0 ]]
	expect '.processes[0] | .argv == [] and .argv_state == "omitted"'

	begin --no-command-lines
	finish
	ctl report "$TRIAL" -o without >/dev/null
	[[ $(has_secret without) == 0 ]]
	run -0 ctl report without --show processes
	says "without --no-command-lines"

	reload "read-memory = off"
	begin
	finish -o forbidden
	[[ $(has_secret forbidden) == 0 ]]
	expect '.processes[0].argv_state == "forbidden"'
}

# switch_program UID COMMAND: a shell of that user's execs the command, once the trial has the shell's command line.
switch_program() {
	mkfifo -m 666 go
	launch_as "$1" bash -c "echo ready; read -r <go; exec $2"
	TRIAL=$(as "$1" hotasmctl start --pid "$PID" --backend "$BACKEND")
	hotasmctl report "$TRIAL" --format json >report.json
	expect '.processes[0].argv[0] == "bash"'
	echo >go
}

has_job() {
	hotasmctl report "$TRIAL" --format json >report.json && expect ".processes | length == 1 and (.[0] | $1)"
}

@test "a setuid program's command line is not shown, nor the one before it" {
	install -m 4755 -o "$BOB" /bin/sleep sleep
	switch_program "$ALICE" "./sleep 1000"
	wait_for "the denial" has_job '.argv == [] and .argv_state == "denied"'
}

@test "a process that changes its user is one job, with its last command line" {
	switch_program 0 "setpriv --reuid $BOB sleep 1000"
	wait_for "the new program" has_job '.name == "sleep" and .argv == ["sleep", "1000"] and .ended == false'
	(($(pgrep -cP "$(sampler_pid)" -f hotasm-resolver) == 3))
	kill "$PID"
	wait_for "the end" has_job '.argv == ["sleep", "1000"] and .ended'
}

@test "a private daemon records jobs too, and a waiting parent does not count as running" {
	install -m 4755 -o "$BOB" /bin/sleep hidden
	without_service run -o saved --show processes --report-to text -- sh -c 'sleep 0.5; ./hidden 0.1; :'
	cat text
	grep -A 3 -F '[Jobs, longest first]' text | grep -E ' sleep 0\.5$'
	grep -A 3 -F '[Stretches' text | grep -E ' sleep 0\.5$'
	# The kernel writes an exit record at a setuid exec, which is not the job's end.
	ctl report saved --format json >report.json
	expect '.processes[] | select(.name == "hidden") | .argv == [] and .end_ns - .start_ns >= 1e8'
}

@test "a profile of the last release says what to record" {
	run -0 hotasmctl report "$SOURCE/tests/profiles/format-1.hotasm" --show processes
	says "record again"
	hotasmctl report "$SOURCE/tests/profiles/format-1.hotasm" --format json >report.json
	expect '.processes[0] | .argv == [] and .start_ns == null and .cpu_ns > 0'
	run -0 hotasmctl report "$SOURCE/tests/profiles/format-1.hotasm" --format trace
	says "the trace is empty"
}
