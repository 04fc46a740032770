# A resolver serves one uid and one root directory, and the trial still has one profile.

load helpers

resolver_pids() {
	pgrep -P "$(sampler_pid)" -fx "hotasm-resolver $TRIAL"
}

finish_with_every_sample() {
	finish
	trial_is ".samples == $(query total)"
}

# The uid of each resolver, with the pids whose memory it holds.
list_holdings() {
	local pid
	for pid in $(resolver_pids); do
		echo "$(ps -o uid= -p "$pid" | xargs):$(readlink /proc/"$pid"/fd/* | sed -nE 's|^/proc/([0-9]+)/mem$|\1|p' | sort -u | xargs)"
	done | sort | xargs
}

@test "two users' processes in one trial get a resolver each, and one report" {
	launch_as "$BOB" "$WORK/split"
	local bobs=$PID
	launch "$WORK/split"
	TRIAL=$(hotasmctl start --pid "$PID" "$bobs" --backend "$BACKEND" --stacks)
	ctl() { hotasmctl "$@"; }
	await_samples 400
	ctl report "$TRIAL" >/dev/null
	[[ $(list_holdings) == "0: $ALICE:$PID $BOB:$bobs" ]]
	finish_with_every_sample
	expect "[.processes[] | select(.samples[0] > 50) | .pid] | sort == ([$PID, $bobs] | sort)"
	expect '.trial.end == "stopped" and .regions[0].method == "seventy"'
	expect '[.methods[] | select(.method == "seventy")] | length == 1'
}

@test "a child that changes its user before an exec, or with none, moves to that user's resolver" {
	launch_as 0 "$WORK/behave" spawn go 1 /bin/sh -c "setpriv --reuid $ALICE --regid $ALICE --clear-groups '$WORK/split' &
		exec python3 -c 'import os, time; os.fork() or (time.sleep(0.2), os.setuid($BOB), print(\"ready\", flush=True), sum(range(10**11))); os.wait()'"
	TRIAL=$(hotasmctl start --pid "$PID" --backend "$BACKEND")
	ctl() { hotasmctl "$@"; }
	touch go
	wait_for "the children" sh -c "test \$(grep -c ready out.$PID) = 3"
	local alices bobs
	alices=$(pgrep -s "$PID" -u "$ALICE")
	bobs=$(pgrep -s "$PID" -u "$BOB")
	has_moved() { [[ $(list_holdings) == *"$ALICE:$alices $BOB:$bobs" ]]; }
	wait_for "each to have its own resolver" has_moved
	await_samples 600
	finish_with_every_sample
	expect 'method("seventy") > 5 and .trial.end == "stopped"'
}

@test "a build that enters many roots has names in each, with a bounded number of resolvers" {
	build program gcc behave.c -static
	local i
	for i in $(seq 30); do
		mkdir "jail$i" && cp program "jail$i"
	done
	launch unshare --map-root-user "$WORK/behave" spawn go 1 /bin/sh -c \
		"for i in \$(seq 30); do /usr/sbin/chroot jail\$i /program brief 0.1; done; echo done; sleep 100"
	begin
	touch go
	wait_for "the build" grep -q '^done' "out.$PID"
	has_few_resolvers() { (($(resolver_pids | wc -l) <= 10)); }
	wait_for "idle resolvers to retire" has_few_resolvers
	(($(resolver_pids | wc -l) > 2))
	finish_with_every_sample
	expect '.trial.end == "stopped" and method("second_work") > 60'
	expect '[.processes[] | select(.name == "program" and .samples[0] > 20)] | length == 30'
}
