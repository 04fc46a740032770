# Windows of cold code, in a program that is wide enough to get them. $HOTASM_RELEASED is as in released.bats.

# bats file_tags=any-backend

load helpers

@test "windows of cold code list only true instructions in both clients and with --symbols, and each view tells of them" {
	build full gcc wide.c
	strip -o wide full
	launch ./wide
	local whole lists=(--format json --hot-threshold 0)
	whole=$(ctl start --pid "$PID" --whole-code --frequency 9999)
	begin --frequency 9999
	await_samples 10000
	ctl stop "$TRIAL" -o cut
	ctl stop "$whole" -o whole
	kill -KILL "$PID"
	ctl report whole "${lists[@]}" >report.json
	expect '(.methods | length) > 130 and all(.regions[]; .detail == "") and warning("cold-listing") == ""'

	as "$ALICE" "$HOTASM_RELEASED/bin/hotasmctl" report cut "${lists[@]}" >released.json
	ctl report cut "${lists[@]}" >today.json
	ctl report cut "${lists[@]}" --symbols full >report.json
	oracle cold_windows full released.json today.json
	expect 'warning("cold-listing") | contains("--whole-code")'

	local method
	method=$(query 'first(.regions[] | select((.detail | contains("near its samples")) and (.method | test("^cold_")))).method')
	run -0 ctl report cut --symbols full --method "${method%?}[${method: -1}]" --show regions,loops
	says "$method, cold, so kept only near its samples"
	says "its loops are unknown"
	ctl diff whole cut --symbols full --method 'cold_*' --format json >report.json
	expect '.listing_summary | .same > 0 and .changed + .added + .removed == 0'
	expect 'warning("cold-listing") | contains("--whole-code")'
}

# How many samples that takes depends on how much slower the processor runs cold code.
has_large_checkpoint() {
	ctl report --format json >before.json && (($(stat -c %s "state/$TRIAL.profile") > 140000))
}

@test "both clients read a checkpoint that extends an earlier one, and its windows have true instructions" {
	build wide gcc wide.c
	launch ./wide
	begin --frequency 9999
	HOTASM_TEST_POLL=0.3 wait_for "a profile that is worth extending" has_large_checkpoint
	local stored
	stored=$(cksum <"state/$TRIAL.profile")
	wait_for "the next checkpoint" sh -c "[ \"\$(cksum <'state/$TRIAL.profile')\" != '$stored' ]"
	kill -KILL "$(sampler_pid)"
	await_end
	kill -KILL "$PID"
	# An extension starts with a filler in the field "strings".
	zstd -dc "state/$TRIAL.profile" |
		python3 -c 'import sys; assert b"\x0a\x29" + bytes(41) in sys.stdin.buffer.read()'

	ctl report "$TRIAL" -o extended --format json >report.json
	expect "total > $(jq '.events[0].samples' before.json)"
	as "$ALICE" "$HOTASM_RELEASED/bin/hotasmctl" report extended --format json --hot-threshold 0 >released.json
	expect "total == $(jq '.events[0].samples' released.json)"
	mv released.json report.json
	oracle cold_windows wide
}
