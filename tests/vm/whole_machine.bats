#!/usr/bin/env bats
# --all, in a guest with one CPU whose clock follows its instructions.

load helpers
load ../system/system_wide

# perf reads the kernel's symbols several times, which takes seconds here.
quick_perf() {
	unshare --mount sh -c 'mount --bind /dev/null /proc/kallsyms && exec perf "$@"' sh "$@"
}

@test "--all gives two users, a container and a JVM the shares that perf record -a does, and only root sees it" {
	# Otherwise each session gets the same share, whatever its niceness.
	set_kernel kernel.sched_autogroup_enabled=0
	# Unpacking the C library's DWARF takes each resolver seconds here.
	[[ ! -d /usr/lib/debug ]] || mount -t tmpfs none /usr/lib/debug
	mount -t cgroup2 none /sys/fs/cgroup
	mkdir /sys/fs/cgroup/box.scope
	start_daemon
	run -1 as "$ALICE" hotasmctl start --all
	says "only the root of this machine may use --all"

	# Each waits while the next one starts.
	launch "${HOTASM_JDKS%%:*}/bin/java" -XX:TieredStopAtLevel=1 -cp "$WORK/classes" demo.Sum
	local pids=("$PID")
	kill -STOP "$PID"
	launch_container nice -n 2 "$WORK/split"
	pids+=("$PID")
	kill -STOP "$PID"
	echo "$PID" >/sys/fs/cgroup/box.scope/cgroup.procs
	launch nice -n 5 "$WORK/split"
	pids+=("$PID")
	kill -STOP "$PID"
	launch_as "$BOB" nice -n 9 "$WORK/split"
	pids+=("$PID")
	kill -STOP "$PID"

	# All three sample the same stretch of the four's time, and before it a machine that is mostly idle.
	local -A trials=([perf]=$(ctl start --all --backend perf --frequency 293))
	trials[bpf]=$(ctl start --all --backend bpf --frequency 307 --stacks)
	# A kernel thread takes each of these namespaces down.
	for _ in 1 2 3 4 5 6 7 8; do
		unshare --net true
	done
	sleep 1
	# A report waits until the sampler has read the kernel's symbols, which would take the four's time.
	for TRIAL in "${trials[@]}"; do
		ctl report "$TRIAL" >/dev/null
	done
	quick_perf record -q -a -e cpu-clock -F 499 --no-buildid --no-bpf-event --synth no -o perf.data -- \
		sh -c "kill -CONT ${pids[*]}; sleep 7; kill -STOP ${pids[*]}"
	quick_perf script -i perf.data -F pid | jq -s --argjson pids "[$(IFS=, && echo "${pids[*]}")]" \
		'. as $all | $pids | map(. as $pid | {pid: $pid, samples: ($all | map(select(. == $pid)) | length)})' >perf.json

	TRIAL=${trials[bpf]}
	ctl report "$TRIAL" >/dev/null
	# A resolver that was sampled as it started was still root then.
	wait_for "each process to be with its own user" resolvers_hold_only_their_own
	is_held_by "${pids[3]}" "$BOB"
	is_hidden_from as "$ALICE"
	is_hidden_from as_lesser_root
	for TRIAL in "${trials[@]}"; do
		finish --top 1000
		# Each row has perf's share and ours, and four standard deviations of their difference.
		query ". as \$report | $(<perf.json) | map(. as \$row | .ours = (\$report.processes[] | select(.pid == \$row.pid) | .samples[0]))
			| (map(.samples) | add) as \$m | (map(.ours) | add) as \$n
			| map((.samples / \$m) as \$p | [\$p, .ours / \$n, 4 * (\$p * (1 - \$p) * (1 / \$m + 1 / \$n) | sqrt)])" >shares.json
		echo "# $(query .trial.backend): $(jq -c 'map(map(. * 1000 | round / 10))' shares.json)" >&3
		jq -e 'length == 4 and all(.[0] > 0.02 and .[2] < 0.15 and (.[0] - .[1] | fabs) < .[2])' shares.json
		expect "any(.processes[]; .pid == ${pids[1]} and .cgroup == \"/box.scope\")"
		expect 'matching("^demo.Sum::") > 5 and method("seventy") > 5 and method("[unknown]") < 5'
		expect 'matching("idle|safe_halt") < 1 and all(.processes[]; .pid > 0)'
		expect 'any(.processes[]; .name | test("^(kworker|ksoftirqd|rcu_)"))'
	done
}

@test "push --all sends each sample of two users once, and --all --keep drops what has left its window" {
	[[ ! -d /usr/lib/debug ]] || mount -t tmpfs none /usr/lib/debug
	start_daemon
	launch_as 0 python3 "$SOURCE/tests/system/push_store.py"
	local port push first
	read -r _ port <"out.$PID"
	launch nice "$WORK/split"
	first=$PID
	TRIAL=$(ctl start --all --keep 1s --frequency 49)
	# With the one capability that its unit leaves it.
	background 0 setpriv --bounding-set -all,+sys_ptrace --no-new-privs \
		hotasmctl push --all --to "http://127.0.0.1:$port/all/200" --every 1s
	push=$PID
	window_has() {
		ctl report "$TRIAL" --format json >report.json && expect "$1"
	}
	wait_for "the first user's code in the store" grep -q seventy all.requests
	wait_for "it in the window" window_has 'method("seventy") > 0'

	kill -KILL "$first"
	launch_as "$BOB" nice sh -c "echo ready; exec '$WORK/behave' brief 1000"
	wait_for "the second user's code in the store" grep -q second_work all.requests
	wait_for "the window to move" window_has "method(\"second_work\") > 0 and source(\"split\") == 0"
	kill -TERM "$push"
	wait "$push"
	cat "out.$push"
	[[ $(<"out.$push") =~ took\ ([0-9]+)\ samples\;\ sent\ ([0-9]+)\ .*dropped\ 0\.$ ]]
	((BASH_REMATCH[1] == BASH_REMATCH[2]))
	finish
	expect 'method("second_work") > 0 and source("split") == 0 and warning("missing-part") == ""'
	trial_is ".samples > $(query total)"
}
