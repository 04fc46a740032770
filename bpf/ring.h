/* Reserves room in a BPF ring buffer that many CPUs share. The including file declares the BPF helpers, so that a unit
 * test can supply its own. */
#pragma once

#include <linux/bpf.h>

#define RESERVE_TRIES 8

/* Hardware events arrive in an NMI. There, up to Linux 6.14, bpf_ringbuf_reserve() tries the ring's lock once and fails
 * if another CPU holds it, which takes some tens of nanoseconds. So it is tried again, unless the ring is full. */
static inline __attribute__((always_inline)) void *ring_reserve(void *ring, const __u64 size)
{
	for (int attempt = 0; attempt < RESERVE_TRIES; attempt++) {
		void *record = bpf_ringbuf_reserve(ring, size, 0);
		if (record)
			return record;
		if (bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + size >= bpf_ringbuf_query(ring, BPF_RB_RING_SIZE))
			break;
	}
	return 0;
}

/* The same for a record whose size varies, which is copied. Returns whether it was. The reader is not woken. */
static inline __attribute__((always_inline)) int ring_output(void *ring, void *record, __u64 size)
{
	for (int attempt = 0; attempt < RESERVE_TRIES; attempt++)
		if (bpf_ringbuf_output(ring, record, size, BPF_RB_NO_WAKEUP) == 0)
			return 1;
	return 0;
}
