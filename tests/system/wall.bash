# A check of the wall event that the host and the guests share.

# runnable_and_elapsed TID: the thread's nanoseconds on a CPU or waiting for one, and the time.
runnable_and_elapsed() {
	awk -v now="$(date +%s%N)" '{ printf "%.0f %s\n", $1 + $2, now }' "/proc/$PID/task/$1/schedstat"
}

# sees_a_quarter SAMPLES: profiles a thread that works for a quarter of each tick, and holds the share of its running
# state against the scheduler's own count.
sees_a_quarter() {
	local tid runnable_before time_before runnable time truth
	launch "$WORK/waiter" 1250 3750
	wait_for "the thread's name" sh -c "ps -L -p $PID | grep -q alternating"
	tid=$(ps -L -o tid=,comm= -p "$PID" | awk '$2 == "alternating" { print $1 }')
	begin --event wall --frequency 200
	read -r runnable_before time_before < <(runnable_and_elapsed "$tid")
	await_samples "$1"
	read -r runnable time < <(runnable_and_elapsed "$tid")
	finish --thread alternating
	# 25%, or more where the thread also waits for a CPU. The tolerance is five standard deviations.
	truth=$((100 * (runnable - runnable_before) / (time - time_before)))
	expect "total as \$n | \$n > 400 and (100 * (.states[] | select(.state == \"running\") | .weight[0]) / .events[0].count |
		near($truth; 250 / (\$n | sqrt)))"
}
