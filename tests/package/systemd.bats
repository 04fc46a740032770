#!/usr/bin/env bats
# The package in $HOTASM_DEB, under a real systemd. The container's root is an overlay of this machine's.

load ../system/helpers

# systemd needs a cgroup to itself in each hierarchy that it manages.
own_cgroups() {
	awk -v name="${DIR##*/}" '$3 == "cgroup2" || $4 ~ /name=systemd/ { print $2 "/" name }' /proc/mounts
}

boot() {
	local cgroup
	for cgroup in $(own_cgroups); do
		mkdir "$cgroup"
		echo "$BASHPID" >"$cgroup/cgroup.procs"
	done
	mkdir layers root
	exec unshare --mount sh -ec '
		mount -t tmpfs none layers
		mkdir layers/upper layers/work
		mount -t overlay none -o lowerdir=/,upperdir=layers/upper,workdir=layers/work root
		rm -rf root/etc/systemd/system/* root/usr/sbin/policy-rc.d root/etc/fstab root/etc/machine-id root/var/log/journal
		for unit in modprobe@ systemd-modules-load systemd-sysctl systemd-binfmt; do
			ln -s /dev/null "root/etc/systemd/system/$unit.service" # the kernel is not ours to set up
		done
		systemd-machine-id-setup --root root
		cp "$HOTASM_DEB" root/hotasm.deb
		SYSTEMD_SECCOMP=0 exec systemd-nspawn --quiet --directory root --private-network --register=no --keep-unit \
			--capability=all --system-call-filter="bpf perf_event_open" --bind-ro=/sys/kernel/btf \
			--bind-ro="$WORK:/workloads" --link-journal=no --console=read-only --boot systemd.unit=basic.target'
}

# Runs a command as root of the container.
box() {
	nsenter --target "$INIT" --all env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

ctl() {
	box setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups hotasmctl "$@"
}

is_booted() {
	INIT=$(pgrep -P "$NSPAWN" -x systemd) && box systemctl is-active basic.target
}

setup() {
	enter_directory
	(boot) >boot.log 2>&1 </dev/null 3>&- &
	NSPAWN=$!
	wait_for "systemd to boot" is_booted
	box groupadd --gid "$ALICE" alice
	box useradd --uid "$ALICE" --gid "$ALICE" alice 2>/dev/null
	box apt-get install -qq -y /hotasm.deb
}

teardown() {
	box journalctl -q -n 30 -u hotasmd || tail -n 30 boot.log
	kill -KILL "${INIT:-$NSPAWN}"
	wait "$NSPAWN" || true
	local cgroup
	for cgroup in $(own_cgroups); do
		wait_for "$cgroup to empty" find "$cgroup" -depth -type d -delete
	done
	cd / && rm -rf "$DIR"
}

# serve NAME COMMAND...: runs it as Alice, with a /tmp of its own, and sets PID.
serve() {
	box systemd-run --quiet --unit "$1" --uid "$ALICE" -p PrivateTmp=yes -p "StandardOutput=file:/$1.out" "${@:2}"
	wait_for "$1 to be ready" box grep -q ^ready "/$1.out"
	PID=$(box systemctl show --value -p MainPID "$1")
}

# The latest entry of an action.
entry() {
	box journalctl --sync
	box journalctl -o json "HOTASM_ACTION=$1" | tail -n 1
}

@test "the package installs, an ordinary user profiles a JVM on both backends, and purging leaves nothing" {
	box systemctl start hotasmd
	serve sum /usr/bin/java -cp /workloads/classes demo.Sum
	for BACKEND in perf bpf; do
		profile 1000 --stacks
		expect ".trial.backend == \"$BACKEND\" and source(\"c2, level 4\") > 50"
		expect '(.regions[0] | (.method | startswith("demo.Sum::")) and (.instructions | length) > 4)
			and percent(.totals[] | select(.method == "demo.Sum::main")) > 70'
	done
	ctl threads --pid "$PID" | grep -q demo.Sum::main
	box hotasmctl run --format json -- dd if=/dev/zero of=/dev/null count=1000000 >report.json
	expect 'percent(.methods[] | select(.source == "[kernel]" and .method != "[kernel]")) > 10'
	box man -w hotasmctl hotasmd hotasmd.conf

	begin
	box apt-get purge -qq -y hotasm
	run -1 box pgrep hotasm
	run box find /etc /run /usr /var -xdev -name '*hotasm*' -not -path '/run/systemd/*' -not -path '/usr/local/*'
	[[ -z $output ]]
}

# The unit of push is off until it is started, and then sends from inside its sandbox.
check_push_unit() {
	run -1 box systemctl is-enabled hotasm-push
	run -3 box systemctl is-active hotasm-push
	box tee /store.py <"$SOURCE/tests/system/push_store.py" >/dev/null
	serve store --working-directory=/var/tmp /usr/bin/python3 /store.py
	local port
	read -r _ port < <(box cat /store.out)
	serve pushed /workloads/split
	printf '%s\n' "OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:$port/unit/200" "HOTASM_PUSH_FLAGS=--pid $PID --every 500ms" |
		box tee /etc/hotasm-push.env
	box systemctl start hotasm-push
	wait_for "a request" box sh -c 'grep -q seventy /var/tmp/*-store.service-*/tmp/unit.requests'
	box systemctl stop hotasm-push
	[[ $(box systemctl show --value -p Result hotasm-push) == success ]]
	wait_for "the totals" box sh -c 'journalctl -u hotasm-push | grep -E "sent [1-9].*dropped 0"'
}

@test "the units' sandboxes are tight, and JIT files, deleted programs, containers and push still work inside them" {
	box systemd-analyze security --threshold=40 hotasmd.service | tail -n 1 | sed 's/^/# /' >&3
	box systemd-analyze security --threshold=40 hotasmd.service >/dev/null
	[[ -z $(box systemd-analyze verify hotasmd.service hotasmd.socket 2>&1) ]]
	box systemctl start hotasmd
	box grep -Eq '^Seccomp:\s+2' "/proc/$(box systemctl show --value -p MainPID hotasmd)/status"

	serve jit /workloads/jit
	profile 300
	expect 'source("jit") > 90 and (.regions[0].instructions | length) > 2'
	box systemctl stop jit

	box sh -c 'mkdir /home/alice && cp /workloads/split /home/alice'
	serve split /home/alice/split
	box rm /home/alice/split
	profile 300
	expect 'method("seventy") > 40'
	box hotasmctl start --cgroup /system.slice/split.service --duration 500ms --format json >report.json
	expect "method(\"seventy\") > 40 and [.processes[] | .pid, .cgroup] == [$PID, \"/system.slice/split.service\"]"
	box systemctl stop split

	box setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups unshare --map-root-user --pid --fork --mount-proc \
		hotasmctl run --format json -- /workloads/split 0.5 | sed -n '/^{/,$p' >report.json
	expect 'method("seventy") > 40'

	check_push_unit
}

@test "systemd starts the daemon on first use, watches it, and keeps trials across a reload, an upgrade and a hang" {
	serve split /workloads/split
	run -3 box systemctl is-active hotasmd.service
	begin
	entry start | jq -e "[.HOTASM_UID, .HOTASM_TRIAL, .HOTASM_PID, .HOTASM_COMMAND] == [\"$ALICE\", \"1\", \"$PID\", \"split\"]"
	run -1 ctl start --pid 1
	entry refuse | jq -e ".HOTASM_UID == \"$ALICE\" and .HOTASM_PID == \"1\" and (.HOTASM_REASON | test(\"not yours\"))"

	box sh -c 'echo "trails = 1" >/etc/hotasmd.conf'
	run -1 box systemctl reload hotasmd
	box sh -c 'echo "trials = 1" >/etc/hotasmd.conf'
	box systemctl reload hotasmd
	run -1 ctl start --pid "$PID"
	says 'limit "trials"'

	box mkdir /etc/systemd/system/hotasmd.service.d
	box sh -c 'printf "[Service]\nWatchdogSec=2\n" >/etc/systemd/system/hotasmd.service.d/test.conf'
	await_samples 300
	box dpkg -i /hotasm.deb
	finish
	expect '.trial.end == "interrupted" and total >= 300 and method("seventy") > 40'
	entry end | jq -e '.HOTASM_TRIAL == "1" and .HOTASM_REASON == "interrupted: the daemon went down"'

	# Three seconds of samples outlast the watchdog, unless it is fed.
	begin
	await_samples 3000
	ctl report >/dev/null
	[[ $(box systemctl show --value -p NRestarts hotasmd) == 0 ]]
	box systemctl kill --kill-whom=main --signal=STOP hotasmd
	finish
	[[ $(box systemctl show --value -p NRestarts hotasmd) == 1 ]]
	expect '.trial | .id == 2 and .end == "interrupted"'
	expect 'total >= 3000'
}

@test "without CAP_SYS_ADMIN, as the manual offers, trials still work" {
	box mkdir /etc/systemd/system/hotasmd.service.d
	box sh -c 'printf "[Service]\nCapabilityBoundingSet=~CAP_SYS_ADMIN\n" >/etc/systemd/system/hotasmd.service.d/test.conf'
	box systemctl daemon-reload
	box systemctl restart hotasmd
	serve jit /workloads/jit
	for BACKEND in perf bpf; do
		profile 200 --stacks
		expect 'source("jit") > 90'
	done
}

@test "the units of the static tarball work as the manual says" {
	box apt-get purge -qq -y hotasm
	box tar -C /opt -xz <"$HOTASM_STATIC_TARBALL"
	box systemctl enable --now /opt/hotasm/lib/systemd/system/hotasmd.{socket,service}
	box setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups /opt/hotasm/bin/hotasmctl run --backend bpf --format json \
		--report-to /tmp/report.json -- /workloads/split 0.5
	box cat /tmp/report.json >report.json
	expect 'method("seventy") > 50'
}
