# A trial's life, and the commands around it.

load helpers

@test "stop from two clients at once, racing the target's exit, always gives the same profile" {
	ROUNDS=$(repetitions 200)
	ROUNDS=$ROUNDS as "$ALICE" bash -ec '
		for round in $(seq "$ROUNDS"); do
			"$WORK/split" >/dev/null &
			target=$!
			trial=$(hotasmctl start --pid $target)
			sleep 0.00$((round % 10))
			hotasmctl stop "$trial" -o a &
			first=$!
			((round % 2)) || kill -KILL $target
			hotasmctl stop "$trial" -o b &
			second=$!
			((round % 2 == 0)) || kill -KILL $target
			wait $first
			wait $second
			hotasmctl stop "$trial" -o c
			cmp a b
			cmp a c
			wait $target || true
		done 2> >(grep -v Killed >&2)'
	ctl list --format json | jq -e --argjson rounds "$ROUNDS" '.trials | length == $rounds and all(.end == "stopped" or .end == "exited")'
}

@test "start prints only the id, and a trial is found by id, name, variable or default" {
	launch "$WORK/split"
	run -0 ctl start --pid split --name first
	[[ $output == 1 ]]
	run -1 ctl start --pid "$PID" --name first
	says "choose another name"
	begin
	run -1 ctl stop
	says "2 trials are running: 1 (first, pid $PID), 2 (split, pid $PID)"
	HOTASM_TRIAL=first ctl stop
	ctl status 1 | grep -q 'State: *stopped'
	ctl stop
	ctl status --format json | jq -e '.trial | .id == 2 and .end == "stopped"'
	ctl rm first 2
	run -1 ctl status
	says "you have no trials"
	[[ $(ls state) == next-id ]]
}

@test "a trial from this terminal session is preferred" {
	launch "$WORK/split"
	begin
	as "$ALICE" setsid -w hotasmctl start --pid "$PID"
	ctl stop
	ctl list --format json | jq -e '[.trials[].end] == ["stopped", "running"]'
}

@test "a terminal session whose leader is outside the pid namespace counts as one too" {
	launch_container "$WORK/split"
	inside "$PID" hotasmctl start --pid 1
	inside "$PID" setsid -w hotasmctl start --pid 1
	inside "$PID" hotasmctl stop
	inside "$PID" hotasmctl list --format json | jq -e '[.trials[].end] == ["stopped", "running"]'
}

@test "a running trial reports what there is so far" {
	launch "$WORK/split"
	begin
	await_samples 200
	ctl report --format json >report.json
	expect '.trial.end == "running" and total >= 200 and method("seventy") > 40'
}

@test "a saved profile renders with no daemon and no binary" {
	cp "$WORK/split" program
	launch ./program
	begin
	await_samples 300
	ctl stop --report -o saved.hotasm >first.txt
	stop_daemon
	rm program
	ctl report saved.hotasm | diff first.txt -
	run -0 ctl report saved.hotasm
	says '....[Hottest Region 1]....'
	says '....[Hottest Methods (after inlining)]....'
	says '....[Distribution by Source]....'
	says ' 100.00%  <totals>'
	grep -qE '↗ +0x[0-9a-f]+:  imul +%r' first.txt
	grep -qE '╰ +0x[0-9a-f]+:  jne ' first.txt
	ctl report saved.hotasm --syntax intel | grep -qE 'imul +r[a-z0-9]+,r'
	ctl report saved.hotasm --hot-threshold 99% --top 1 --format json >report.json
	expect '([.regions[] | select(.instructions != [])] | length) == 1 and warning("no-hot-region") != ""'
}

@test "a truncated, damaged or foreign file is refused with the reason" {
	local good=$SOURCE/tests/profiles/format-1.hotasm
	head -c -20 "$good" >cut.hotasm
	run -1 ctl report cut.hotasm
	says "truncated"
	{ head -c -20 "$good" && printf '%020d' 0; } >damaged.hotasm
	run -1 ctl report damaged.hotasm
	says "damaged"
	sed 's/$/\r/' "$good" >crlf.hotasm
	run -1 ctl report crlf.hotasm
	says "treated as text"
	run -1 ctl report /etc/passwd
	says "not a hotasm profile"
}

@test "a profile of every released format opens" {
	hotasmctl report "$SOURCE/tests/profiles/format-1.hotasm" --format json >report.json
	expect '.trial.command == "split" and method("seventy") > 60 and (listing("seventy") | length > 5)'
}

@test "with no daemon, the error says how to start one" {
	stop_daemon
	run -1 ctl list
	says "sudo hotasmd"
}

@test "wrong usage gives status 2 and the remedy" {
	run -2 ctl stpo
	says 'Did you mean "stop"?'
	run -2 ctl start --pid 1 --frequncy 5
	says 'Did you mean "--frequency"?'
	run -2 ctl start --pid 1 --duration soon
	says "500ms"
	run -2 ctl start
	says "--pid"
	run -2 ctl stop -o page.html
	says "--report-to"
	run -2 ctl report --hot-threshold 10
	says "10%"
}

@test "a profile that cannot be saved is not lost" {
	launch "$WORK/split"
	begin
	run -1 ctl stop -o /nowhere/profile
	says "hotasmctl report $TRIAL"
	ctl stop -o profile
}

@test "a trial whose id cannot be printed is not left running" {
	launch "$WORK/split"
	run -1 as "$ALICE" sh -c "hotasmctl start --pid $PID >/dev/full"
	says "No space left"
	run -1 as "$ALICE" sh -c "mkfifo pipe; exec 4<>pipe 5>pipe 4<&-; hotasmctl start --pid $PID >&5"
	says "Broken pipe"
	ctl list --format json | jq -e '.trials == []'
}

send() {
	as "$ALICE" socat -t 20 - "UNIX-CONNECT:$HOTASM_SOCKET" | tr -cd '[:print:]'
}

@test "garbage, oversized and half-sent requests each get an error, and trials go on" {
	launch "$WORK/split"
	begin
	run send < <(printf '\x05\0\0\0\xff\xff\xff\xff\xff')
	says "malformed"
	run send < <(printf 'GET / HTTP/1.0\r\n\r\n')
	says 'past the limit "request-size"'
	run send < <(printf '\x40\0\0\0half')
	says "ended before"
	run send < <(printf '\x02\0\0\0\x08\x63')
	says "protocol version"
	await_samples 200
	finish
	expect 'method("seventy") > 40'
}

@test "a resolver that is killed, or silent after a stop, leaves the last checkpoint" {
	launch "$WORK/split"
	local signal
	for signal in KILL STOP; do
		begin
		await_samples 200
		ctl report >/dev/null
		as "$ALICE" kill "-$signal" "$(resolver_pid)"
		[[ $signal == STOP ]] || await_end
		finish
		expect '.trial.end == "interrupted" and total >= 200 and (warning("interrupted") | test("resolver"))'
	done
}
