# The rates and weights of events. This file runs once for each backend.

load helpers

@test "page faults of short threads weigh as much as a long thread's on bpf, and perf says that they do not" {
	build faulter gcc faulter.c -pthread
	ctl run --backend "$BACKEND" --event page-faults --frequency 4999 --format json --report-to report.json -- ./faulter
	if [[ $(query .trial.backend) == perf ]]; then
		expect 'total > 100 and (warning("varying-period") | test("short-lived threads"))'
		return
	fi
	# Each function faults 200,000 times. Unequal weights add variance, hence six standard deviations.
	# shellcheck disable=SC2016 # jq's variables
	expect '[.methods[] | select(.method | test("^in_(short|long)_thread$"))] | length == 2 and
		all(.samples[0] as $n | $n > 100 and (.weight[0] / 200000 | near(1; 6 / ($n | sqrt))))'
	expect 'warning("varying-period") == "" and total < 3 * 4999 * .trial.seconds'
}

@test "stacks are kept from BPF on a kernel that it might freeze" {
	stop_daemon
	start_daemon setarch --uname-2.6
	launch "$WORK/behave" in-kernel
	run -1 ctl start --pid "$PID" --backend bpf --stacks
	says "can freeze"
	run -1 ctl start --pid "$PID" --backend bpf --event wall
	says "can freeze"
	BACKEND=auto profile 20 --stacks
	expect '.trial.backend == "perf"'
	BACKEND=bpf profile 20
	expect '.trial.backend == "bpf"'
}
