#!/usr/bin/env bats
# In a guest with one CPU, whose clock follows its instructions, so that shares and rates can be checked.

load helpers
load ../system/wall

# While the guest is idle its clock is the host's, and a busy host wakes it late.
never_idle() {
	background 0 chrt --idle 0 "$WORK/split"
}

@test "a 70/30 split is reported within 4 points on both backends, and stacks reach main" {
	start_daemon
	local backend
	for backend in perf bpf; do
		ctl run --backend "$backend" --stacks --frequency 2999 -o "$backend.hotasm" -- "$WORK/split" 1 >/dev/null
		ctl report "$backend.hotasm" --format json >report.json
		expect ".trial.backend == \"$backend\" and total > 2500
			and (method(\"seventy\") | near(70; 4)) and (method(\"thirty\") | near(30; 4))
			and (listing(\"seventy\") | length) > 4"
		ctl report "$backend.hotasm" --format collapsed | grep -q ';main;seventy [0-9]\{4\}$'
	done
}

@test "under a lowered sample-rate limit, the frequency is clamped, and the samples still add up to the CPU time" {
	set_kernel kernel.perf_event_max_sample_rate=1000
	start_daemon
	local backend
	for backend in perf bpf; do
		ctl run --backend "$backend" --frequency 4999 --format json --report-to report.json -- "$WORK/split" 1
		expect '.trial.frequency <= 1000 and .trial.frequency >= 500 and warning("throttled") == ""
			and (warning("frequency-clamped") | test("perf_event_max_sample_rate"))
			and (total / (([.threads[].cpu_ns] | add) / 1e9 * .trial.frequency) | near(1; 0.05))'
	done
	set_kernel kernel.perf_event_max_sample_rate=100000
	ctl run --frequency 4999 --format json --report-to report.json -- "$WORK/split" 0.2
	expect '.trial.frequency == 4999 and warning("frequency-clamped") == ""'
}

@test "with kptr_restrict 2, root's kernel samples are counted and get no name" {
	start_daemon
	local command=(hotasmctl run --format json --report-to report.json -- dd if=/dev/zero of=/dev/null bs=1M count=300)
	"${command[@]}"
	expect 'total > 50 and source("[kernel]") > 50 and matching("read_zero|clear_user|rep_stos") > 20'
	set_kernel kernel.kptr_restrict=2
	"${command[@]}"
	expect 'total > 50 and source("[kernel]") > 50 and ([.methods[] | select(.source == "[kernel]") | .method] == ["[kernel]"])'
}

@test "at paranoid 2 a private daemon sees user code, and doctor says so" {
	set_kernel kernel.perf_event_paranoid=2
	private run --format json --report-to report.json -- "$WORK/split" 0.3
	expect 'method("seventy") > 50 and warning("user-only") != ""'
	run -0 private doctor
	grep -E '^limited +paranoid .* is 2' <<<"$output"
}

@test "at paranoid 3 only a root daemon works, and doctor promises no more" {
	run -125 private run -- touch ran
	says perf_event_paranoid
	[[ ! -e ran ]]
	run -1 private doctor
	echo "$output"
	grep -E '^cannot .*perf_event_paranoid' <<<"$output"
	[[ ! $output =~ \"hotasmctl\ run\"[^.]*work && $output != *"private daemon works"* ]]

	start_daemon
	run -0 ctl doctor
	grep -E '^ok +BPF ' <<<"$output"
}

@test "with fs.suid_dumpable 1, an ordinary user is refused, and root is not" {
	start_daemon
	set_kernel fs.suid_dumpable=1
	run -125 ctl run -- touch ran
	says fs.suid_dumpable
	[[ ! -e ran ]]
	hotasmctl run --format json --report-to report.json -- "$WORK/split" 0.2
	expect 'method("seventy") > 50'
}

@test "a program that overlayfs has copied up has its symbols, as it starts and when it is already running" {
	mkdir lower upper work merged
	mount -t tmpfs none lower
	cp "$WORK/split" lower
	mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged
	chmod 555 merged/split
	[[ -e upper/split ]]
	start_daemon
	ctl run --format json --report-to root.json -- merged/split 0.2
	set_kernel kernel.perf_event_paranoid=2
	private run --format json --report-to private.json -- merged/split 0.2
	launch merged/split
	ctl start --pid "$PID" --duration 500ms --format json >running.json
	umount -l merged lower
	expect 'method("seventy") > 50' root.json
	expect 'method("seventy") > 50' private.json
	expect 'method("seventy") > 50' running.json
}

@test "threads and the wall event see where a thread sleeps" {
	start_daemon
	never_idle
	launch "$WORK/waiter" 39000 117000
	ctl threads --pid "$PID" | grep '^    in_handler (waiter.c:'
	ctl start --pid "$PID" --event wall --frequency 199 --duration 3 --thread alternating --format json >report.json
	expect 'total > 300 and (percent(.states[] | select(.state == "sleeping")) | near(75; 10))
		and (percent(.totals[] | select(.method == "sleeping")) | near(75; 10))'
}

@test "the wall event shows a quarter for a thread that works for a quarter of each tick, on the sampler's own CPU" {
	start_daemon
	never_idle
	sees_a_quarter 1200
}
