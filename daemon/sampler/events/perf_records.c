#include "daemon/sampler/events/perf_records.h"

#include <sys/mman.h>

#include "daemon/sampler/events/cpu/registers.h"

/* RING_SAMPLE_TYPE at the start of a sample, and at the end of any other record. */
struct sample_start {
	uint64_t id, address;
	uint32_t pid, tid;
	uint64_t time_ns;
};

struct record_trailer {
	uint32_t pid, tid;
	uint64_t time_ns, id;
};

size_t perf_record_time_offset(struct perf_event_header header)
{
	bool is_sample = header.type == PERF_RECORD_SAMPLE;
	if (header.size < sizeof(header) + (is_sample ? sizeof(struct sample_start) : sizeof(struct record_trailer)))
		return 0;
	if (is_sample)
		return sizeof(header) + offsetof(struct sample_start, time_ns);
	return header.size - sizeof(struct record_trailer) + offsetof(struct record_trailer, time_ns);
}

int perf_record_parse(struct cursor *input, struct ring_record *ret)
{
	struct perf_event_header header;
	struct cursor rest;
	if (cursor_read(input, &header) < 0 || perf_record_time_offset(header) == 0)
		return -EBADMSG;
	if (cursor_take(input, header.size - sizeof(header), &rest) < 0)
		return -EBADMSG;

	if (header.type == PERF_RECORD_SAMPLE) {
		struct sample_start start = { 0 };
		cursor_read(&rest, &start);
		*ret = (struct ring_record){ header.type,   header.misc, start.id,  start.time_ns,
					     start.address, start.pid,   start.tid, .body = rest };
		return 0;
	}
	struct record_trailer trailer = { 0 };
	*ret = (struct ring_record){ header.type, header.misc };
	cursor_take(&rest, rest.left - sizeof(trailer), &ret->body);
	cursor_read(&rest, &trailer);
	ret->id = trailer.id;
	ret->time_ns = trailer.time_ns;
	ret->pid = trailer.pid;
	ret->tid = trailer.tid;
	return 0;
}

static int parse_task(struct cursor input, struct sideband_record *record)
{
	struct {
		int32_t pid, parent_pid, tid, parent_tid;
	} body;
	if (cursor_read(&input, &body) < 0)
		return -EBADMSG;
	record->pid = body.pid;
	record->tid = body.tid;
	record->parent_pid = body.parent_pid;
	record->parent_tid = body.parent_tid;
	return 0;
}

static int parse_name(struct cursor input, struct sideband_record *record)
{
	if (cursor_read(&input, &record->pid) < 0 || cursor_read(&input, &record->tid) < 0)
		return -EBADMSG;
	return cursor_string(&input, &record->text) < 0 ? -EBADMSG : 0;
}

static int parse_mapping(struct cursor input, struct sideband_record *record)
{
	struct {
		int32_t pid, tid;
		uint64_t start, length, file_offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
	} body;
	if (cursor_read(&input, &body) < 0 || cursor_string(&input, &record->text) < 0)
		return -EBADMSG;
	if (body.length > UINT64_MAX - body.start)
		return -EBADMSG;
	record->pid = body.pid;
	record->tid = body.tid;
	record->mapping = (struct mapping_record){
		.is_shared = body.flags & MAP_SHARED,
		.is_executable = true,
		.is_writable = body.protection & PROT_WRITE,
		.start = body.start,
		.end = body.start + body.length,
		.file_offset = body.inode ? body.file_offset : 0,
		.inode = body.inode,
		.time_ns = record->time_ns,
	};
	return 0;
}

int perf_record_parse_sideband(const struct ring_record *record, struct sideband_record *ret)
{
	*ret = (struct sideband_record){ .time_ns = record->time_ns };
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		ret->type = record->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
		return parse_task(record->body, ret);
	case PERF_RECORD_COMM:
		ret->type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? SIDEBAND_EXEC : SIDEBAND_NAME;
		return parse_name(record->body, ret);
	case PERF_RECORD_MMAP2:
		ret->type = SIDEBAND_MAPPING;
		return parse_mapping(record->body, ret);
	default:
		return -ENOMSG;
	}
}

struct cursor perf_record_parse_chain(struct cursor *input)
{
	uint64_t count, context, pc;
	struct cursor chain;
	if (cursor_read(input, &count) < 0 || count > UINT16_MAX || cursor_take(input, count * sizeof(pc), &chain) < 0)
		return cursor_of(NULL, 0);
	if (cursor_read(&chain, &context) < 0 || context != PERF_CONTEXT_USER || cursor_read(&chain, &pc) < 0)
		return cursor_of(NULL, 0);
	return chain;
}

void perf_record_parse_stack(struct cursor input, struct registers *ret_registers, struct cursor *ret_stack)
{
	uint64_t room, used;
	struct cursor copy;
	if (registers_from_perf(&input, ret_registers) < 0)
		return;
	if (cursor_read(&input, &room) < 0 || cursor_take(&input, room, &copy) < 0 || cursor_read(&input, &used) < 0)
		return;
	cursor_take(&copy, used, ret_stack);
}
