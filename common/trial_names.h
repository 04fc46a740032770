/* The words for a trial's backend and ending, in logs and reports alike. */
#pragma once

#include "proto/profile.pb-c.h"

static inline const char *backend_name(Hotasm__Backend backend)
{
	if (backend == HOTASM__BACKEND__PERF)
		return "perf";
	return backend == HOTASM__BACKEND__BPF ? "bpf" : "auto";
}

static inline const char *end_name(Hotasm__End end)
{
	static const char *const names[] = { "running", "stopped", "exited", "duration", "limit", "interrupted" };
	return names[(unsigned)end <= HOTASM__END__INTERRUPTED ? end : HOTASM__END__INTERRUPTED];
}
