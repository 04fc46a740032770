#include "daemon/sampler/events/capture_check.h"

#include "common/base.h"

#define MAX_SLOT_BYTES 16
#define MAX_STATE_SHIFT 27 /* which leaves five bits of a string's state */

static_assert(sizeof(struct capture_plan) == offsetof(struct capture_plan, block_below) + sizeof(__u16),
	      "plans are compared as bytes");

/* Whether a field of `size` bytes is aligned, and lies in the first `room` bytes of its struct. */
static bool fits(unsigned offset, unsigned size, unsigned room)
{
	return offset % size == 0 && offset + size <= room;
}

static bool fits_or_is_absent(unsigned offset, unsigned size, unsigned room)
{
	return offset == CAPTURE_ABSENT || fits(offset, size, room);
}

static bool is_thread_valid(const struct capture_plan *plan)
{
	if (plan->key_address == 0 || plan->key_address > INT64_MAX || plan->key_address % sizeof(int) != 0)
		return false;
	if (plan->slot_bytes == 0 || plan->slot_bytes > MAX_SLOT_BYTES || plan->slot_bytes % 8 != 0)
		return false;
	if (plan->cframe_previous != CAPTURE_ABSENT && plan->cframe_frame == CAPTURE_ABSENT)
		return false;
	return fits_or_is_absent(plan->slots_pointer, 8, MAX_CAPTURE_OFFSET) &&
	       fits(plan->first_slot, 8, MAX_CAPTURE_OFFSET) && fits(plan->state_frame, 8, MAX_CAPTURE_OFFSET) &&
	       fits_or_is_absent(plan->cframe_frame, 8, MAX_CAPTURE_OFFSET) &&
	       fits_or_is_absent(plan->cframe_previous, 8, MAX_CAPTURE_OFFSET);
}

static bool is_frame_valid(const struct capture_plan *plan)
{
	unsigned room = plan->frame_bytes;
	if (room > MAX_CAPTURE_FRAME_BYTES)
		return false;
	if (plan->least_shim_owner != CAPTURE_ABSENT && plan->least_shim_owner > UINT8_MAX)
		return false;
	return fits(plan->frame_previous, 8, room) && fits(plan->frame_code, 8, room) &&
	       fits(plan->frame_instruction, 8, room) && fits_or_is_absent(plan->frame_owner, 1, room) &&
	       fits_or_is_absent(plan->frame_is_entry, 1, room) && fits_or_is_absent(plan->frame_index, 4, room);
}

static bool is_part_valid(const struct capture_part *part, unsigned code_bytes)
{
	if (part->pointer == CAPTURE_ABSENT)
		return true;
	if (part->state_shift != CAPTURE_ABSENT &&
	    (part->state_shift > MAX_STATE_SHIFT || !fits(part->non_ascii_data, 1, MAX_CAPTURE_OFFSET)))
		return false;
	return fits(part->pointer, 8, code_bytes) && fits(part->length, 8, MAX_CAPTURE_OFFSET) &&
	       fits(part->data, 1, MAX_CAPTURE_OFFSET);
}

static bool is_code_valid(const struct capture_plan *plan)
{
	if (plan->code_bytes > MAX_CAPTURE_CODE_BYTES || !fits(plan->code_word, 4, plan->code_bytes))
		return false;
	for (size_t i = 0; i < CAPTURE_STAMP_PARTS; i++)
		if (!is_part_valid(&plan->code_parts[i], plan->code_bytes))
			return false;
	return true;
}

bool capture_plan_is_valid(const struct capture_plan *plan)
{
	return fits(plan->block_below, 8, MAX_CAPTURE_OFFSET) && is_thread_valid(plan) && is_frame_valid(plan) &&
	       is_code_valid(plan);
}
