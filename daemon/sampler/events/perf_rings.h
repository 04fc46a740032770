/* One perf mmap ring for each CPU, merged into one stream in the order of time. perf_event_open(2) describes the ring,
 * under "MMAP layout". */
#pragma once

#include "daemon/sampler/events/perf_host.h"
#include "daemon/sampler/events/perf_records.h"

struct perf_rings;

/* A record type of our own, not the kernel's. It follows the last record of a ring that was so full that the kernel may
 * have dropped later ones. PERF_RECORD_LOST comes only with the next record that fits. */
#define RING_RECORD_FULL UINT32_MAX

/* The record is valid until the handler returns. */
typedef void ring_handler(void *context, const struct ring_record *record);

/* Makes rings of about wanted_bytes, or smaller ones if the limit on locked memory demands it. Returns -ENOMEM if it
 * does not allow least_bytes. A CPU that is offline gets a ring too, since it may come online. */
int perf_rings_new(const struct perf_host *host, size_t wanted_bytes, size_t least_bytes, struct perf_rings **ret);
void perf_rings_free(struct perf_rings *rings);

/* The CPU of each ring, in ascending order. */
const int_vec *perf_rings_cpus(const struct perf_rings *rings);

/* Opens an event on the CPU of one ring, for a thread or (with -1) for all, and points it at that ring. Returns its
 * descriptor. */
int perf_rings_open(struct perf_rings *rings, size_t ring, const struct perf_event_attr *attr, pid_t tid);

/* As perf_rings_open(), for all that runs on a CPU, or for a cgroup's members; see perf_host_open_on_cpu(). Returns
 * -ENODEV if the CPU has no ring. */
int perf_rings_open_on_cpu(struct perf_rings *rings, const struct perf_event_attr *attr, int cpu, int cgroup_fd);

size_t perf_rings_bytes(const struct perf_rings *rings);

/* Readable when a ring is half full. */
int perf_rings_wake_fd(const struct perf_rings *rings);

/* Hands over every record up to until_ns, which must not lie in the future. */
void perf_rings_drain(struct perf_rings *rings, uint64_t until_ns, ring_handler *handler, void *context);

/* Shows the records that have been neither drained nor shown yet, a ring at a time, and leaves them for the drain. It
 * gives RING_RECORD_FULL for each ring that is nearly full. No drain may be under way. */
void perf_rings_preview(struct perf_rings *rings, ring_handler *handler, void *context);
