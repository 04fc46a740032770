#!/usr/bin/env bats
# --all, in a guest with 4 CPUs.

load helpers

@test "--all samples a CPU that comes online during the trial, on both backends" {
	start_daemon
	echo 0 >/sys/devices/system/cpu/cpu3/online
	local backend trials=()
	for backend in perf bpf; do
		trials+=("$(hotasmctl start --all --backend "$backend" --frequency 49)")
	done
	echo 1 >/sys/devices/system/cpu/cpu3/online
	launch taskset -c 3 "$WORK/split"
	has_sampled_it() {
		hotasmctl report "$TRIAL" --format json | jq -e "any(.processes[]; .pid == $PID and .samples[0] > 20)"
	}
	for TRIAL in "${trials[@]}"; do
		wait_for "samples from the new CPU" has_sampled_it
	done
}
