# --cgroup, on a cgroup of the test's own. --all is tested only in a guest, by tests/vm/whole_machine.bats.

load helpers
load system_wide

setup() {
	enter_directory
	start_daemon
	NAME=/${DIR##*/}
	GROUP=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)$NAME
	mkdir "$GROUP" "$GROUP/in" "$GROUP/in/below" "$GROUP/inner"
}

teardown() {
	local status=0
	clean_up || status=1
	wait_for "the cgroup to empty" find "$GROUP" -depth -type d -delete
	return "$status"
}

# move PID CGROUP
move() {
	echo "$1" >"$GROUP/$2/cgroup.procs"
}

# has_process CONDITION: a jq condition on a process of the running trial.
has_process() {
	ctl report "$TRIAL" --format json | jq -e "any(.processes[]; $1)"
}

# bats test_tags=core
@test "a cgroup's trial sees its members, present, later and below it, each through its own user, and nothing else" {
	# The name of this one's cgroup begins with that of the trial's.
	launch "$WORK/split"
	local outsider=$PID
	move "$outsider" inner
	launch "$WORK/split"
	local alices=$PID
	move "$alices" in
	TRIAL=$(ctl start --cgroup "$NAME/in" --backend "$BACKEND" --stacks)
	await_samples 200
	launch_as "$BOB" "$WORK/split"
	local bobs=$PID
	move "$bobs" in/below
	wait_for "Bob's samples" has_process ".pid == $bobs and .samples[0] > 100"
	is_held_by "$alices" "$ALICE"
	is_held_by "$bobs" "$BOB"
	resolvers_hold_only_their_own
	is_hidden_from as "$ALICE"
	is_hidden_from as_lesser_root

	# Once both have left, the trial gains nothing, however long the outsider runs.
	move "$alices" inner
	move "$bobs" inner
	ctl report "$TRIAL" --format json >before.json
	as "$ALICE" "$WORK/split" 0.2
	finish
	expect "total == $(query total before.json)"
	expect "[.processes[] | [.pid, .cgroup]] | sort == ([[$alices, \"$NAME/in\"], [$bobs, \"$NAME/in/below\"]] | sort)"
	expect 'method("seventy") > 50 and method("[unknown]") < 1 and percent(.totals[] | select(.method == "main")) > 90'
	expect '.trial.end == "stopped" and (listing("seventy") | length) > 4'
}

# bats test_tags=core
@test "programs that end before a drain have their names, and the trial ends with its cgroup" {
	mkfifo -m 666 go
	launch sh -c "echo ready; read -r _ <go; for i in \$(seq 60); do '$WORK/split' 0.015; done >/dev/null; echo done; read -r _ <go"
	move "$PID" in/below
	TRIAL=$(ctl start --cgroup "$GROUP/in/below" --backend "$BACKEND" --frequency 199)
	echo >go
	wait_for "the programs" grep -q '^done' "out.$PID"
	# A program that has ended is read through an ancestor, so this has the rings drained while one lives.
	ctl report "$TRIAL" >/dev/null
	echo >go
	wait_for "the cgroup to empty" rmdir "$GROUP/in/below"
	await_end
	finish
	expect '.trial.end == "exited" and total > 60 and matching("^(seventy|thirty)$") > 50 and method("[unknown]") < 10'
	expect "[.processes[] | select(.name == \"split\" and .cgroup == \"$NAME/in/below\")] | length > 30"
}

# bats test_tags=any-backend
@test "a setuid exec, and a change of user without an exec, move a process to the new user's resolver" {
	install -o "$BOB" -m 4755 "$WORK/split" bobs
	launch bash -c 'echo ready; until [[ -e go ]]; do :; done; exec ./bobs'
	local execs=$PID
	move "$execs" in
	launch_as 0 python3 -c "import os
print('ready', flush=True)
while not os.path.exists('go'): pass
os.setuid($ALICE)
while True: pass"
	move "$PID" in
	TRIAL=$(ctl start --cgroup "$GROUP/in" --backend "$BACKEND")
	wait_for "Alice's resolver" is_held_by "$execs" "$ALICE"
	wait_for "root's resolver" is_held_by "$PID" 0
	touch go
	wait_for "the move at the exec" is_held_by "$execs" "$BOB"
	wait_for "the move without one" is_held_by "$PID" "$ALICE"
	resolvers_hold_only_their_own
	finish
	expect "method(\"seventy\") > 0 and ([.processes[].pid] | sort) == ([$execs, $PID] | sort)"
}

# bats test_tags=any-backend
@test "--cgroup is refused for all but root, with what cannot go with it, and for what is no cgroup of v2" {
	local wrapper
	for wrapper in "as $ALICE" "as $ALICE unshare --map-root-user" as_lesser_root; do
		# shellcheck disable=SC2086 # several words
		run -1 $wrapper hotasmctl start --cgroup "$GROUP"
		says "only the root of this machine may use --cgroup"
		says "--pid PID --tree"
	done
	run -1 ctl start --cgroup "$GROUP" --event wall
	says '"wall" does not go with --cgroup'
	run -1 ctl start --cgroup "$GROUP" --count page-faults
	says "--count does not go with --cgroup"
	run -2 ctl start --cgroup "$GROUP" --tid $$
	says "takes the place of --pid, --tid and --tree"
	run -1 ctl start --cgroup "$DIR/none"
	says "there is no cgroup $DIR/none"
	run -1 unshare --mount sh -c "mount -t tmpfs none /sys/fs/cgroup && exec hotasmctl start --cgroup $NAME"
	says "--cgroup needs cgroup v2"
	local old
	old=$(awk '$3 == "cgroup" { print $2; exit }' /proc/mounts)
	if [[ -n $old ]]; then
		run -1 ctl start --cgroup "$old"
		says "is a cgroup of v1"
	fi
	ctl list --format json | jq -e '.trials == []'
}
