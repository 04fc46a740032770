#!/usr/bin/env bats
# In an aarch64 guest whose CPU signs return addresses, and whose PMU and clock follow its instructions.

load aarch64

# qemu holds an overflow of `instructions` back until the next tick or system call, so the kernel gets a tenth of those.
@test "aarch64: cycles and instructions show a 70/30 split on both backends, with whole stacks under PAC" {
	grep -qw paca /proc/cpuinfo
	local run
	for run in "perf" "bpf" "perf --event instructions" "bpf --event instructions"; do
		launch "$ARM/split"
		# shellcheck disable=SC2086 # several flags
		TRIAL=$(ctl start --pid "$PID" --stacks --frequency 2999 --backend $run)
		await_samples 1500
		finish_with_stacks
		expect ".trial.backend == \"${run%% *}\" and .trial.architecture == \"aarch64\"
			and .events[0].name == (if \"$run\" | test(\"event\") then \"instructions\" else \"cycles\" end)
			and (100 * method(\"seventy\") / matching(\"seventy|thirty\") | near(70; 5))
			and any(listing(\"seventy\")[]; (.text | startswith(\"madd\")) and .frames[0].line == 5)"
		share 97 '^_start;.*;main[; ]'
	done
}

@test "aarch64: a lowered sample-rate limit is reported, and precision is refused and not claimed" {
	set_kernel kernel.perf_event_max_sample_rate=1000
	run -0 ctl run --frequency 4999 -- "$ARM/split" 0.3
	says perf_event_max_sample_rate
	says "b.ne"
	run -125 ctl run --event cycles:pp -- true
	says precise
}

@test "aarch64: stacks pass signal frames, stubs, and code with no table, and are never made up" {
	local case
	for case in "frames in_handler bpf main;outer;in_handler;.*;on_signal;plain" "frames stubs perf main;outer" \
		"frames in_x15 perf main;outer;in_x15;leaf" "frames realigned bpf main;outer;realigned;thin;no_table" \
		"frames-bare sorting perf main;outer;sorting;.*qsort.*;compare;plain"; do
		# shellcheck disable=SC2086 # its words
		set -f && set -- $case && set +f
		launch "$ARM/$1" "$2"
		BACKEND=$3 begin --stacks --frequency 2999
		await_samples 200
		finish_with_stacks
		share 97 "^_start;.*;$4"
	done
	launch "$ARM/frames" lost
	begin --stacks
	await_samples 100
	finish_with_stacks
	share 97 '^\[truncated\];lost '
}

@test "aarch64: loops in NEON are told from scalar ones" {
	ctl run --frequency 4999 -o saved -- timeout 1 "$ARM/loops" >/dev/null || true
	ctl report saved --show loops >text
	cat text
	grep -E ' 128-bit .* scale$' text
	grep -E ' scalar .* recur \[division\]$' text
}

@test "aarch64: a jitdump gives names and lines" {
	launch "$ARM/jitdump" go
	begin
	touch go
	await_end
	finish
	expect '(method("alpha") | near(66; 6)) and (method("beta") | near(33; 6)) and warning("bad-jitdump") == ""
		and (listing("beta") | map([.text[:3], .frames[0].line]) == [["eor", 20], ["sub", 20], ["b.n", 21], ["ret", 21]])'
}

@test "aarch64: an x86-64 profile is listed as x86-64, and compared with one from here" {
	cp "$SOURCE"/tests/profiles/format-[12].hotasm .
	ctl report format-1.hotasm --format json >report.json
	expect '.trial.architecture == "x86-64" and any(.regions[0].instructions[]; .text | test("%r"))'
	ctl report format-1.hotasm --format html --report-to page.html
	grep -q '</html>' page.html
	run -0 ctl diff format-1.hotasm format-2.hotasm
	says "but not their instructions"
}
