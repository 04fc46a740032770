# What the tests in aarch64 guests share. Their programs are built on the host, by build-for-aarch64.

load helpers

ARM=$WORK/aarch64

setup() {
	enter_directory
	set_kernel kernel.perf_event_max_sample_rate=100000
	start_daemon
}

# finish_with_stacks: stops the trial and its target, and leaves the collapsed stacks in the file "stacks".
finish_with_stacks() {
	finish -o saved
	kill -KILL "$PID"
	wait "$PID" 2>/dev/null || true
	ctl report saved --format collapsed 2>/dev/null | sed -E 's/\.abi0|_\[i\]//g' >stacks
}

# share PERCENT PATTERN [AMONG]: at least 50 samples have a stack that matches AMONG, and that share of them PATTERN.
share() {
	PATTERN=$2 AMONG=${3:-.} awk -v least="$1" '$0 ~ ENVIRON["AMONG"] { all += $NF; if ($0 ~ ENVIRON["PATTERN"]) some += $NF }
		END { print some + 0 " of " all + 0 " match " ENVIRON["PATTERN"]; exit all < 50 || 100 * some < least * all }' stacks || {
		awk '{ print $NF, $0 }' stacks | sort -rn | head | cut -c 1-500
		return 1
	}
}
