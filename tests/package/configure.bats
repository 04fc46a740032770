#!/usr/bin/env bats
# What configure accepts of another distribution's tools and libraries.

load ../system/helpers

setup() {
	enter_directory
	: >daemon.log
	REAL_BPFTOOL=$(PATH=$PATH:/usr/sbin command -v bpftool)
	mkdir wrapper
	printf '#!/bin/sh\necho "WARNING: bpftool not found for kernel $(uname -r)" >&2\nexit 2\n' >wrapper/bpftool
	chmod +x wrapper/bpftool
}

# Runs configure where the only bpftool in the usual places is a wrapper that fails, and ./lib is laid over /usr/lib.
configure_as_on_ubuntu() {
	unshare --mount sh -ec '
		mount --bind wrapper/bpftool "$1"
		mount -t overlay -o "lowerdir=$PWD/lib:/usr/lib" overlay /usr/lib
		"$2/configure" -q' sh "$REAL_BPFTOOL" "$SOURCE"
}

@test "a bpftool that fails is passed over for one among a kernel's tools" {
	mkdir lib
	run -1 configure_as_on_ubuntu
	says "linux-tools-generic"
	install -D "$REAL_BPFTOOL" lib/linux-tools/5.15.0-1-generic/bpftool
	configure_as_on_ubuntu
	grep -E '^BPFTOOL = /usr/lib/linux-tools/5.15.0-1-generic/bpftool$' Makefile
}

@test "a bpftool that was asked for and fails is refused" {
	run -1 "$SOURCE/configure" -q BPFTOOL="$DIR/wrapper/bpftool"
	says "$DIR/wrapper/bpftool cannot run"
}

@test "Zydis 3 is refused" {
	mkdir Zydis
	echo '#define ZYDIS_VERSION (unsigned long)0x0003000200010000' >Zydis/Zydis.h
	run -1 "$SOURCE/configure" -q CPPFLAGS="-I$DIR"
	says "needs version 4 of Zydis"
}
