#include "isa/frame_tracker.h"

#include "isa/aarch64/aarch64.h"
#include "isa/aarch64/memory_access.h"

#define UNKNOWN ((struct formula){ 0 })

static struct formula value_of(const struct frame_tracker *tracker, int number)
{
	return number == SP ? UNKNOWN : tracker->registers[number]; /* as data, 31 is the zero register */
}

/* Gives the new value of each register that the access is followed into. */
static void follow_access(struct frame_tracker *tracker, const struct memory_access *access, struct formula *results)
{
	if (access->base == NO_REGISTER || access->index != NO_REGISTER || !access->is_plain)
		return;
	struct formula base = tracker->registers[access->base], moved = formula_add(base, access->displacement);
	struct formula address = access->writeback == WRITEBACK_AFTER ? base : moved;
	if (access->writeback != WRITEBACK_NONE)
		results[access->base] = moved;
	for (int i = 0; i < access->data_count && access->bytes == 8 && !access->is_vector; i++) {
		int number = (uint8_t)access->data[i];
		struct formula slot = formula_add(address, 8L * i);
		/* Only what is kept for a caller is worth the room for stores. */
		bool is_kept = REGISTER_BIT(number) & (CALLEE_SAVED_REGISTERS | REGISTER_BIT(REGISTER_LINK));
		bool is_recorded = !formula_equals(frame_tracker_load(tracker, slot), formula_load(slot));
		if (access->is_load && number != SP)
			results[number] = frame_tracker_load(tracker, slot);
		else if (access->is_store && (is_kept || is_recorded))
			frame_tracker_store(tracker, slot, value_of(tracker, number));
	}
}

static void follow(struct frame_tracker *tracker, uint32_t word, struct formula *results)
{
	struct memory_access access;
	unsigned to = field(word, 0, 5), from = field(word, 5, 5);
	if (memory_access_decode(word, &access)) {
		follow_access(tracker, &access, results);
	} else if (matches(word, 0xbf800000, 0x91000000)) { /* add or sub of a number */
		int64_t number = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
		results[to] = formula_add(tracker->registers[from], field(word, 30, 1) ? -number : number);
	} else if (matches(word, 0xffe0ffe0, 0xaa0003e0) && to != SP) { /* mov */
		results[to] = value_of(tracker, (int)field(word, 16, 5));
	} else if (matches(word, 0xffff8000, 0xdac10000) && to != SP) { /* a signed address still stands for the same */
		results[to] = tracker->registers[to];
	}
}

int frame_tracker_run(struct frame_tracker *tracker, struct cursor bytes, uint64_t vaddr, struct tracked_step *ret)
{
	uint32_t word;
	struct operands operands;
	*ret = (struct tracked_step){ 0 };
	if (cursor_peek(bytes, 0, &word) < 0 || aarch64_decode_word(word, vaddr, &ret->decoded) < 0 ||
	    aarch64_operands(bytes, vaddr, &operands) < 0)
		return -EBADMSG;
	ret->written = operands.overwrites & UINT32_MAX;
	struct formula results[REGISTER_PC];
	for (uint64_t left = ret->written; left; left &= left - 1)
		results[__builtin_ctzll(left)] = UNKNOWN;
	follow(tracker, word, results);
	for (uint64_t left = ret->written; left; left &= left - 1)
		tracker->registers[__builtin_ctzll(left)] = results[__builtin_ctzll(left)];
	return 0;
}
