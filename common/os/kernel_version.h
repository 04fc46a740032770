/* The upstream version of Linux that a kernel was built from, and the known faults that only a version can tell.
 *
 * Vendors backport features, so whether a feature is there is found by trying it, never by these numbers. */
#pragma once

#include "common/base.h"

/* All zeroes if it cannot be told. */
struct kernel_version {
	unsigned major, minor, patch;
};

/* Takes the `release` and `version` fields of uname(2). */
struct kernel_version kernel_version_parse(const char *release, const char *version);
struct kernel_version kernel_version_running(void);

bool kernel_version_is_before(struct kernel_version version, unsigned major, unsigned minor, unsigned patch);

/* Whether bpf_probe_read_user() in an interrupt can deadlock the machine. True for an unknown version. */
bool kernel_version_can_hang_on_bpf_stacks(struct kernel_version version);
