# What the system tests share. They run as root, against the installation in $HOTASM_PREFIX, and act as two
# ordinary users. Each test has its own daemon and its own directory.

bats_require_minimum_version 1.7.0

ALICE=61001
BOB=61002
WORK=$HOTASM_WORKLOADS
SOURCE=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BACKEND=${HOTASM_TEST_BACKEND:-auto}
export ALICE BOB WORK SOURCE BACKEND
export PATH=$HOTASM_PREFIX/bin:$HOTASM_PREFIX/sbin:$PATH
# No test may ask a server that it did not start.
unset DEBUGINFOD_URLS "${!OTEL_@}" {all,http,https}_proxy {ALL,HTTP,HTTPS}_PROXY

setup() {
	enter_directory
	start_daemon
}

enter_directory() {
	DIR=$(mktemp -d /tmp/hotasm-test.XXXXXX)
	chmod 1777 "$DIR"
	cd "$DIR" || return
	export HOTASM_SOCKET=$DIR/socket HOME=$DIR
	: >hotasmd.conf
	STARTED=()
}

teardown() {
	clean_up
}

clean_up() {
	local pid status=0
	for pid in "${STARTED[@]}"; do
		# The number may be another process's by now, unless it is still a child of this shell.
		[[ $(ps -o ppid= -p "$pid") -eq $BASHPID ]] && kill -KILL -- "-$pid" 2>/dev/null
		wait "$pid" 2>/dev/null
		rm -f "/tmp/perf-$pid.map"
	done 2>/dev/null || true
	[[ ! -S $DIR/tmux ]] || as "$ALICE" tmux -S "$DIR/tmux" kill-server 2>/dev/null || true
	[[ -z ${DAEMON-} ]] || stop_daemon || status=1
	! grep -aA 30 -E 'Sanitizer|runtime error' "$DIR/daemon.log" || status=1
	tail -n 30 "$DIR/daemon.log"
	cd / && rm -rf "$DIR"
	return "$status"
}

# wait_for WHAT COMMAND...: until the command succeeds, for at most a minute. A guest is slower, and says so.
wait_for() {
	local what=$1 deadline=$((SECONDS + ${HOTASM_TEST_PATIENCE:-60}))
	shift
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || {
			echo "gave up waiting for $what" >&2
			return 1
		}
		sleep "${HOTASM_TEST_POLL:-0.04}"
	done
}

# repetitions N: fewer under the sanitizers, which make each start of a program slow.
repetitions() {
	[[ -n ${HOTASM_TEST_SANITIZERS-} ]] && echo $(($1 / 10)) || echo "$1"
}

# start_daemon [WRAPPER...]
start_daemon() {
	"$@" hotasmd --socket "$HOTASM_SOCKET" --state-dir "$DIR/state" --config "$DIR/hotasmd.conf" 2>>daemon.log 3>&- &
	DAEMON=$!
	wait_for "the daemon" hotasmctl list
}

stop_daemon() {
	local pid=$DAEMON
	DAEMON=
	kill -TERM "$pid"
	wait "$pid"
}

has_reloaded() {
	(($(grep -c 'read the configuration again' daemon.log) > $1))
}

# reload LINE...: gives the daemon these settings.
reload() {
	local before
	before=$(grep -c 'read the configuration again' daemon.log) || true
	printf '%s\n' "$@" >hotasmd.conf
	kill -HUP "$DAEMON"
	wait_for "the reload" has_reloaded "$before"
}

as() {
	setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

ctl() {
	as "$ALICE" hotasmctl "$@"
}

# background UID COMMAND...: starts a process in a group of its own, and sets PID. Its output goes to out.$PID.
background() {
	(exec setsid setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}" >"$DIR/out.$BASHPID" 2>&1 </dev/null 3>&-) &
	PID=$!
	STARTED+=("$PID")
}

launch_as() {
	background "$@"
	wait_for "$2 to be ready" grep -q '^ready' "$DIR/out.$PID" || {
		cat "$DIR/out.$PID"
		return 1
	}
}

launch() {
	launch_as "$ALICE" "$@"
}

# begin FLAGS...: starts a trial on $PID, and sets TRIAL.
begin() {
	TRIAL=$(ctl start --pid "$PID" --backend "$BACKEND" "$@")
}

trial_is() {
	ctl status "$TRIAL" --format json | jq -e ".trial | $1"
}

# The two usual conditions do without jq, whose start would keep a CPU busy.
has_samples() {
	[[ $(ctl status "$TRIAL" --format json) =~ \"samples\":([0-9]+) ]] && ((BASH_REMATCH[1] >= $1))
}

has_ended() {
	[[ $(ctl status "$TRIAL" --format json) =~ \"end\":\"([a-z]+) && ${BASH_REMATCH[1]} != running ]]
}

await_samples() {
	wait_for "$1 samples" has_samples "$1"
}

await_end() {
	wait_for "the trial to end" has_ended
}

# finish FLAGS...: stops the trial, and leaves its report in report.json.
finish() {
	ctl stop "$TRIAL" --format json "$@" >report.json
}

# profile SAMPLES FLAGS...: a whole trial on $PID.
profile() {
	begin "${@:2}"
	await_samples "$1"
	finish
}

DEFINITIONS='
	def total: .events[0].samples;
	def percent(rows): 100 * ([rows | .samples[0]] | add // 0) / ([total, 1] | max);
	def method($name): percent(.methods[] | select(.method == $name));
	def matching($pattern): percent(.methods[] | select(.method | test($pattern)));
	def source($name): percent(.sources[] | select(.source == $name));
	def near($value; $tolerance): (. - $value | fabs) <= $tolerance;
	def warning($code): [.warnings[] | select(.code == $code) | .message] | join(" ");
	def listing($name): [.regions[] | select(.method == $name) | .instructions[]];'

query() {
	jq -r "$DEFINITIONS $1" "${2:-report.json}"
}

# expect FILTER [FILE]: a jq condition on the report.
expect() {
	[[ $(query "$@") == true ]] || {
		echo "not true: $1"
		query '{trial, events, warnings, methods: .methods[:8]?, threads: .threads[:4]?}' "${2:-report.json}" | jq -c '.[]'
		return 1
	}
}

# A filter that joins the lines of each warning in a text report.
unwrapped() {
	sed -z 's/\n         \([^ ]\)/ \1/g'
}

# says TEXT: the output of the last `run` contains it, perhaps over two lines of a warning.
says() {
	# shellcheck disable=SC2154 # set by bats
	[[ $output == *"$1"* || ${output//$'\n         '/ } == *"$1"* ]] || {
		printf 'expected "%s" in:\n%s\n' "$1" "$output"
		return 1
	}
}

sampler_pid() {
	pgrep -P "$DAEMON" -fx "hotasm-sampler $TRIAL"
}

resolver_pid() {
	pgrep -P "$(sampler_pid)" -fx "hotasm-resolver $TRIAL"
}

# The package gcc-multilib would link the kernel's headers, but it cannot be installed beside a cross-compiler.
# shellcheck disable=SC2034 # for the tests
I386=(-m32 -idirafter /usr/include/x86_64-linux-gnu)

# build OUTPUT COMPILER SOURCE FLAGS...
build() {
	"$2" -O2 -D_GNU_SOURCE -o "$1" "$SOURCE/tests/workloads/$3" "${@:4}"
}

# The listed instructions of a method must be lines of objdump's, with the same bytes.
agrees_with_objdump() {
	query "listing(\"$2\")[] | \"\(.file_address[2:]) \(.bytes)\"" | sort -u >ours
	objdump -d --insn-width=16 "$1" | awk -F'\t' 'NF >= 3 { gsub(/[ :]/, "", $1); gsub(/ /, "", $2); print $1, $2 }' | sort >theirs
	(($(wc -l <ours) >= 4))
	comm -23 ours theirs | diff /dev/null -
}

# launch_container COMMAND...: runs it as pid 1 and uid 0 of a container of Alice's, with its own root and /tmp, and
# sets PID to its pid outside. The installation, the workloads, any JDK and the socket are mounted in.
launch_container() {
	launch unshare --map-root-user --pid --fork --mount --kill-child bash -ec '
		root=$(mktemp -d "$PWD/root.XXXXXX")
		mount -t tmpfs none "$root"
		mkdir "$root"/{proc,tmp,old}
		for path in /bin /dev /etc /lib /lib64 /opt /sbin /sys /usr "$HOTASM_PREFIX" "$WORK"; do
			mkdir -p "$root$path"
			mount --rbind "$path" "$root$path"
		done
		mkdir -p "$root${HOTASM_SOCKET%/*}"
		touch "$root$HOTASM_SOCKET"
		mount --bind "$HOTASM_SOCKET" "$root$HOTASM_SOCKET"
		mount -t proc none "$root/proc"
		cd "$root"
		/sbin/pivot_root . old
		umount -l /old
		exec "$@"' container "$@"
	PID=$(pgrep -P "$PID")
}

# inside PID COMMAND...
inside() {
	as "$ALICE" nsenter --target "$1" --user --pid --mount --preserve-credentials "${@:2}"
}

# each_jdk FUNCTION [LEAST-VERSION]: calls it with JDK and VERSION set for each JDK that tests/run chose. If
# all those are too old, the newest that is installed stands in.
each_jdk() {
	local homes count=0
	IFS=: read -ra homes <<<"$HOTASM_JDKS"
	for JDK in "${homes[@]}"; do
		VERSION=$("$JDK/bin/javac" -version 2>&1 | sed -nE 's/^javac (1\.)?([0-9]+).*/\2/p')
		((VERSION >= ${2:-8})) || continue
		echo "JDK $VERSION"
		"$1"
		count=$((count + 1))
	done
	if ((count == 0)) && [[ ${HOTASM_NEWEST_JDK:-$HOTASM_JDKS} != "$HOTASM_JDKS" ]]; then
		HOTASM_JDKS=$HOTASM_NEWEST_JDK each_jdk "$@"
	elif ((count == 0)); then
		[[ -z ${CI-} ]] && skip "no JDK $2 or later is installed"
	fi
}

# launch_java FLAGS... CLASS ARGUMENTS...
launch_java() {
	launch "$JDK/bin/java" -cp "$WORK/classes" "$@"
}

oracle() {
	python3 "$SOURCE/tests/system/oracles.py" "$@"
}

# As Alice on a machine with no service, whose kernel lets her sample her own processes.
without_service() {
	local setting=/proc/sys/kernel/perf_event_paranoid before status=0
	before=$(<$setting)
	((before == 2)) || echo 2 >$setting
	env -u HOTASM_SOCKET TMPDIR="$DIR" unshare --mount sh -c 'mount -t tmpfs none /run && exec "$@"' sh \
		setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups hotasmctl "$@" || status=$?
	((before == 2)) || echo "$before" >$setting
	return "$status"
}

# The node on the PATH, and one of each other major version in HOTASM_MORE_NODES.
list_nodes() {
	local node nodes=() version versions=
	[[ -n ${HOTASM_TEST_SANITIZERS-} ]] || IFS=: read -ra nodes <<<"${HOTASM_MORE_NODES-}"
	for node in "$(command -v node)" "${nodes[@]}"; do
		version=$("$node" --version) || version=unknown
		[[ $versions != *"${version%%.*}"* ]] || continue
		versions+=$version
		echo "${node:-node}"
	done
}
