/* Parses the records that the kernel writes to a perf ring. perf_event_open(2) has their layouts. Names and paths in
 * them are a target's own text. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/messages.h"

/* Events that write to a ring must set sample_id_all, and have these bits in their sample_type, and no others that
 * add to the trailer of a record. */
#define RING_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ring_record {
	uint32_t type;
	uint16_t misc;
	uint64_t id, time_ns;
	uint64_t address;   /* of a sample */
	uint32_t pid, tid;  /* the task that was running */
	size_t ring;        /* which ring it came from */
	struct cursor body; /* without the fields above */
};

/* A sideband record says what happened to a task, as opposed to where it was sampled. */
struct sideband_record {
	enum {
		SIDEBAND_FORK, /* of a process or a thread */
		SIDEBAND_EXIT, /* of a thread */
		SIDEBAND_EXEC,
		SIDEBAND_NAME,
		SIDEBAND_MAPPING, /* an executable one */
	} type;
	uint64_t time_ns;
	pid_t pid, tid;
	pid_t parent_pid, parent_tid; /* of a fork */
	const char *text;             /* the new name, or the mapping's path; it points into the record */
	struct mapping_record mapping;
};

/* Where the time lies in a record with this header, in bytes from its start; 0 if it is too short to have one. */
size_t perf_record_time_offset(struct perf_event_header header);

/* Takes one whole record from the input. Returns -EBADMSG if there is none. */
int perf_record_parse(struct cursor *input, struct ring_record *ret);

/* Returns -ENOMSG for a record of another type, and -EBADMSG for one that is cut short. */
int perf_record_parse_sideband(const struct ring_record *record, struct sideband_record *ret);

/* Consumes what PERF_SAMPLE_CALLCHAIN put in a sample, and returns the return addresses of user mode. */
struct cursor perf_record_parse_chain(struct cursor *input);

/* Reads what PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER put in a sample. *ret_stack stays as it is if the sample
 * has none. */
void perf_record_parse_stack(struct cursor input, struct registers *ret_registers, struct cursor *ret_stack);
