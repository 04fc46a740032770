# What the tests in guests share, beyond what all system tests do.

load ../system/helpers

# These tests change the kernel's settings, and take CPUs offline.
[[ -n ${HOTASM_IN_GUEST-} ]] || {
	echo 'These tests run only in a guest: use "./quickstart test vm".' >&2
	exit 1
}

# Each test starts from Debian's settings, and with no daemon.
setup() {
	enter_directory
	set_kernel kernel.perf_event_paranoid=3 kernel.yama.ptrace_scope=0 kernel.kptr_restrict=0 fs.suid_dumpable=0 \
		kernel.perf_event_max_sample_rate=100000
	: >daemon.log
}

set_kernel() {
	/sbin/sysctl -q -w "$@"
}

# As Alice with no service. Unlike without_service, it leaves kernel.perf_event_paranoid as it is.
private() {
	HOTASM_SOCKET='' TMPDIR=$DIR as "$ALICE" env -u HOTASM_SOCKET hotasmctl "$@"
}

# show NAME FILE: puts the head of a report in the log of the tests.
show() {
	sed -n "1,25s/^/# $1: /p" "$2" >&3
}
