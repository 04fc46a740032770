# Perf maps as runtimes, and mischief, leave them.

load helpers

# Starts JIT code that nothing lists yet, and sets MAP and ADDRESS.
launch_unlisted() {
	launch "$WORK/jit" unlisted
	MAP=/tmp/perf-$PID.map
	ADDRESS=$(head -n 1 "out.$PID")
}

write_map() {
	as "$ALICE" tee "$MAP" >/dev/null
}

@test "every producer's spelling is understood, as are CRLF, a BOM and empty lines" {
	launch_unlisted
	local line
	for line in "0x0000$ADDRESS 0x000000000000000e a name\n" "0000${ADDRESS^^} E a name\n" \
		"\xef\xbb\xbf$ADDRESS e a name\r\n\r\n" "\n  $ADDRESS\te\ta name  \n1000 0 empty\n" \
		"$ADDRESS 100 an older name\n$ADDRESS e a name\n"; do
		printf '%b' "$line" | write_map
		profile 100
		expect 'method("a name") > 70 and warning("bad-perf-map") == ""'
	done
}

@test "a map that is written over is read again" {
	launch_unlisted
	printf '%s\n' "$ADDRESS e before" | write_map
	begin
	await_samples 300
	printf '%s\n' "1000 10 padding" "$ADDRESS e afterwards" | write_map
	await_samples "$(($(ctl status --format json | jq .trial.samples) + 600))"
	finish
	expect 'method("before") > 10 and method("afterwards") > 10'
}

@test "a map that is written only at exit names the earlier samples" {
	launch "$WORK/jit" late go
	begin
	touch go
	await_end
	finish
	expect 'method("alpha loop") > 85 and listing("alpha loop")[0].bytes == "480fafc0"'
}

@test "code that replaces listed code without a line does not inherit its name" {
	launch "$WORK/jit" overwrite go
	begin
	touch go
	await_end
	finish
	expect 'method("alpha loop") < 70 and method("[unknown]") > 28'
}

@test "code in a memfd is named" {
	launch "$WORK/jit" memfd
	profile 200
	expect 'method("alpha loop") > 90'
}

@test "without a map, the code is still shown, and the map's format is named" {
	launch "$WORK/jit" unlisted
	profile 400
	expect 'source("[unknown]") > 80 and (warning("no-perf-map") | test("START SIZE NAME"))'
	expect 'any(.regions[0].instructions[]; .text | test("imul"))'
}

refused_because() {
	profile 100
	expect "method(\"[unknown]\") > 70 and matching(\"planted|cut sho\") == 0 and (warning(\"$1\") | test(\"$2\"))"
	rm "$MAP"
}

@test "garbage, a FIFO, a link, another user's file and a stale file are each refused, with the reason" {
	launch_unlisted
	head -c 1000000 "$WORK/split" | write_map
	refused_because bad-perf-map "were skipped"
	as "$ALICE" mkfifo "$MAP"
	refused_because bad-perf-map FIFO
	echo "$ADDRESS e planted" >planted
	as "$ALICE" ln -s "$DIR/planted" "$MAP"
	refused_because bad-perf-map "symbolic link"
	as "$BOB" cp planted "$MAP"
	refused_because bad-perf-map "owner, uid $BOB"
	write_map <planted
	touch -d '1 hour ago' "$MAP"
	refused_because stale-perf-map "older than the process"
	printf '%s' "$ADDRESS e cut sho" | write_map
	refused_because no-perf-map unfinished
}

@test "a hostile name stays text" {
	JIT_NAME=$'\e[31mred\x9b\xff\xe2\x80\xae "é"' launch "$WORK/jit"
	profile 100
	expect '.methods[0].method == "\\x1b[31mred\\x9b\\xff\\xe2\\x80\\xae \"é\""'
	run -0 ctl report
	says '\x1b[31mred\x9b\xff'
}

@test "with read-memory off, JIT code has a name, no bytes, and a reason" {
	reload "read-memory = off"
	launch "$WORK/jit"
	profile 100
	expect 'method("alpha loop") > 80 and listing("alpha loop") == [] and (warning("no-memory") | test("read-memory"))'
}
