#!/usr/bin/env bats
# The static tarball, unpacked in $HOTASM_PREFIX, which is not the prefix that it was built for.

load ../system/helpers

@test "the static tarball profiles a process with the libraries that it carries" {
	launch "$WORK/split"
	begin --event PERF_COUNT_SW_TASK_CLOCK
	await_samples 500
	grep -q " $HOTASM_PREFIX/.*/libbpf" "/proc/$(sampler_pid)/maps"
	finish
	expect 'method("seventy") > 50 and (listing("seventy") | length) > 4'
	[[ -s $HOTASM_PREFIX/share/java/hotasm-jmh.jar && -s $HOTASM_PREFIX/share/doc/hotasm/licences/libbpf1 ]]
	grep -q "^ExecStart=/opt/hotasm/sbin/hotasmd " "$HOTASM_PREFIX/lib/systemd/system/hotasmd.service"
}

@test "it runs a trial in a root that has nothing else but glibc 2.34 and libsystemd" {
	[[ -n ${HOTASM_SYSROOT-} || -n ${CI-} ]] || skip "HOTASM_SYSROOT is not set"
	mkdir -p root/{dev,lib64,proc,run,sys,tmp}
	cp -r "$HOTASM_PREFIX" root/unpacked
	cp "$WORK/split" root
	ldd "$(pkg-config --variable=libdir libsystemd)/libsystemd.so.0" | awk '$2 == "=>" { print $3 }' | xargs cp -t root/lib64
	cp "$(pkg-config --variable=libdir libsystemd)/libsystemd.so.0" root/lib64
	cp "$HOTASM_SYSROOT"/lib64/{ld-linux-x86-64.so.2,libc.so.6,libm.so.6,libresolv.so.2} root/lib64
	local backend
	for backend in perf bpf; do
		env -u HOTASM_SOCKET -u TMPDIR unshare --mount sh -ec '
			for path in dev proc sys; do mount --rbind "/$path" "root/$path"; done
			exec /usr/sbin/chroot root "$@"' sh /unpacked/bin/hotasmctl run --backend "$backend" --format json \
			--event PERF_COUNT_SW_TASK_CLOCK --report-to /report.json -- /split 0.5
		expect 'method("seventy") > 50 and (listing("seventy") | length) > 4' root/report.json
	done
}
