#include "daemon/resolver/runtimes/hotspot/explain/annotations.h"

#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"

static const char *const landmark_names[LANDMARK_COUNT] = {
	[LANDMARK_ENTRY] = "Entry Point",
	[LANDMARK_VERIFIED_ENTRY] = "Verified Entry Point",
	[LANDMARK_OSR_ENTRY] = "OSR Entry Point",
	[LANDMARK_STUB_CODE] = "Stub Code",
	[LANDMARK_EXCEPTION_HANDLER] = "Exception Handler",
	[LANDMARK_DEOPT_HANDLER] = "Deopt Handler Code",
	[LANDMARK_DEOPT_MH_HANDLER] = "Deopt MH Handler Code",
};

/* Of landmarks at one address the last wins, as the more specific: a static method's entry is its verified entry
 * too. */
static const char *landmark_at(const struct blob *blob, uint64_t address)
{
	for (size_t i = LANDMARK_COUNT; i-- > 0;)
		if (blob->landmarks[i] == address)
			return landmark_names[i];
	return NULL;
}

static uint64_t next_landmark(const struct blob *blob, uint64_t address)
{
	uint64_t next = blob->code_end;
	for (size_t i = 0; i < LANDMARK_COUNT; i++)
		if (blob->landmarks[i] > address)
			next = MIN(next, blob->landmarks[i]);
	return next;
}

/* The line table gives each PcDesc the instructions that end at it. That of a poll is at the poll's own pc, so its
 * lines are extended over the poll. */
static void extend_line(struct code *code, uint32_t offset, uint32_t length)
{
	u32_vec *starts = &code->line_offsets;
	size_t next = vec_partition_point(starts, *it < offset);
	if (next == starts->count || starts->items[next] != offset)
		return;
	uint32_t next_end = next + 1 < starts->count ? starts->items[next + 1] : code->size;
	if (offset + length < next_end) {
		starts->items[next] += length;
	} else {
		vec_remove(starts, next, 1);
		vec_remove(&code->line_frames, next, 1);
	}
}

void annotations_add(struct vm *vm, struct blob *blob, struct code *code, uint64_t time_ns)
{
	const struct isa *isa = isa_host();
	_cleanup_vec_ u64_vec targets = { 0 };
	struct cursor bytes = cursor_of(code->data.items, code->data.count), previous = { 0 };
	for (uint64_t offset = 0, landmark = code->address; bytes.left > 0;) {
		uint64_t address = code->address + offset;
		const char *text = NULL;
		if (address == landmark) {
			text = landmark_at(blob, address);
			landmark = next_landmark(blob, address);
		}
		/* A landmark always starts an instruction, so none is decoded across one. That brings the linear sweep
		 * back in step after embedded data. */
		struct cursor before_landmark = cursor_of(bytes.at, MIN(bytes.left, landmark - address));
		struct decoded instruction = { .length = 1 };
		int r = isa->decode(before_landmark, address, &instruction);
		const char *poll = r == 0 ? idioms_poll_at(vm, blob, offset, bytes, previous, &instruction) : NULL;
		if (poll && streq(poll, SAFEPOINT_POLL))
			extend_line(code, (uint32_t)offset, instruction.length);
		text = text ? text : poll;
		if (text)
			vec_add(&code->comments, { (int64_t)offset, catalog_string(vm->catalog, text) });
		branch_targets_collect(code, &instruction, &targets);
		cursor_take(&bytes, instruction.length, &previous);
		offset += instruction.length;
	}
	branch_targets_name_collected(vm->process, code, &targets, time_ns);
}
