# What the tests of --cgroup and of --all share. Their trials are root's.

ctl() {
	hotasmctl "$@"
}

# holder_of PID: the uid of each of the trial's resolvers that has a descriptor of the process's memory.
holder_of() {
	local pid
	for pid in $(resolver_pid); do
		if readlink /proc/"$pid"/fd/* | grep -qx "/proc/$1/mem"; then
			stat -c %u "/proc/$pid"
		fi
	done | xargs
}

is_held_by() {
	[[ $(holder_of "$1") == "$2" ]]
}

# Each resolver holds the memory of some processes of its own uid at most.
resolvers_hold_only_their_own() {
	local pid target owner held=0
	for pid in $(resolver_pid); do
		for target in $(readlink /proc/"$pid"/fd/* | sed -nE 's|^/proc/([0-9]+)/mem$|\1|p'); do
			owner=$(stat -c %u "/proc/$target" 2>/dev/null) || continue
			[[ $owner == "$(stat -c %u "/proc/$pid")" ]] || return
			held=$((held + 1))
		done
	done
	((held > 0))
}

# is_hidden_from WRAPPER...: a client that is started through the wrapper can learn nothing of the trial.
is_hidden_from() {
	run -1 "$@" hotasmctl report "$TRIAL"
	says "no such trial"
	run -1 "$@" hotasmctl status
	says "you have no trials"
	"$@" hotasmctl list --format json | jq -e '.trials == []'
}

# Uid 0 as a container has it that shares the host's users and pids.
as_lesser_root() {
	setpriv --bounding-set -sys_ptrace --inh-caps -all "$@"
}
