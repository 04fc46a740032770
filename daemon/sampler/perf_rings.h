/* One mmap ring for each CPU, read as one stream in the order of time. */
#pragma once

#include "daemon/sampler/event_plan.h"

struct perf_rings;

/* Events that write to these rings must set sample_id_all, and have these bits in their sample_type, and no others
 * that add to the trailer of a record. */
#define RING_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ring_record {
	uint32_t type;
	uint16_t misc;
	uint64_t id, time_ns;
	uint64_t address;   /* of a sample */
	uint32_t pid, tid;  /* the task that was running */
	size_t ring;        /* an index into the plan's CPUs */
	struct cursor body; /* without the fields above; valid until the handler returns */
};

/* Follows the last record of a ring that was so full that the kernel may have dropped later ones. The kernel's own
 * notice comes only with the next record that fits. */
#define RING_RECORD_FULL UINT32_MAX

typedef void ring_handler(void *context, const struct ring_record *record);

/* Makes rings of about ring_bytes, or smaller ones if the limit on locked memory demands it. */
int perf_rings_new(const struct event_plan *plan, size_t ring_bytes, struct perf_rings **ret);
void perf_rings_free(struct perf_rings *rings);

/* Opens an event on a thread and the CPU of one ring, and points it at that ring. Returns its descriptor. */
int perf_rings_open(struct perf_rings *rings, size_t ring, const struct perf_event_attr *attr, pid_t tid);

size_t perf_rings_bytes(const struct perf_rings *rings);

/* Readable when a ring is half full. */
int perf_rings_wake_fd(const struct perf_rings *rings);

/* Hands over every record up to until_ns, which must not lie in the future. */
void perf_rings_drain(struct perf_rings *rings, uint64_t until_ns, ring_handler *handler, void *context);
