#include "daemon/resolver/truncation.h"

/* No frame is taken to be larger than a default stack, so an address further beyond the copy is not on this stack. */
#define MAX_FRAME_BYTES (8 * MIB)

/* The kernel copies a stack in an interrupt, where it cannot take a page fault. So a copy stops at a page that is not
 * present, and large frames often have pages that the thread never touches. Reading such a page from here has the
 * kernel map its shared page of zeroes there, after which copies go through. Returns whether that was the case. */
static bool fill_absent_pages(const struct unwind *unwind, uint64_t end, uint64_t missed)
{
	uint64_t page_bytes = (uint64_t)getpagesize();
	uint8_t byte;
	if ((unwind->stack.left > 0 && end % page_bytes != 0) || missed - unwind->stack_start > MAX_STACK_BYTES)
		return false;
	for (uint64_t page = end - end % page_bytes; page <= missed; page += page_bytes)
		if (process_read(unwind->process, page, &byte, 1) < 0)
			return false;
	return true;
}

/* A frame that could not be left may have needed a word that the copy lacks. Where that word lies gives the cause. */
static enum truncation find_cause(const struct unwind *unwind, const struct stack_record *record)
{
	uint64_t missed = *unwind->missed_address, end = unwind->stack_start + unwind->stack.left;
	if (unwind->truncation != TRUNCATION_BAD_FRAME || missed == 0)
		return unwind->truncation;
	if (missed < unwind->stack_start)
		return unwind->stack_start - missed <= RED_ZONE_BYTES - record->red_zone_bytes ? TRUNCATION_RED_ZONE
											       : TRUNCATION_BAD_FRAME;
	if (record->is_cut && missed < end + MAX_FRAME_BYTES)
		return TRUNCATION_COPY;
	if (fill_absent_pages(unwind, end, missed))
		return TRUNCATION_ABSENT_PAGE;
	return unwind->stack.left == 0 ? TRUNCATION_NO_COPY : TRUNCATION_BAD_FRAME;
}

static uint32_t explain_copy(struct resolver_context *context, const struct unwind *unwind,
			     const struct stack_record *record)
{
	uint64_t needed = *unwind->missed_address + sizeof(uint64_t) - record->registers.values[REGISTER_SP];
	if (needed <= context->limits.stack_bytes)
		return catalog_caveat(&context->catalog, TRUNCATION_CODE,
				      "have a stack that is deeper than its copy. Raise --stack-bytes, up to %" PRIu64
				      ".",
				      context->limits.stack_bytes);
	if (needed <= MAX_STACK_BYTES)
		return catalog_caveat(&context->catalog, TRUNCATION_CODE,
				      "have a stack that is deeper than the limit \"stack-bytes\" of %" PRIu64
				      ". An administrator can raise it in hotasmd.conf.",
				      context->limits.stack_bytes);
	return catalog_caveat(&context->catalog, TRUNCATION_CODE,
			      "have a stack that is deeper than %u bytes, the most that can be copied.",
			      (unsigned)MAX_STACK_BYTES);
}

static uint32_t explain_missing_table(struct catalog *catalog, const struct unwind *unwind)
{
	uint32_t location = unwind->locations->items[unwind->locations->count - 1];
	const struct code *code = catalog->codes.items[catalog->locations.items[location].code];
	if (!code->path)
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "go through generated code whose frames nothing describes.");
	return catalog_caveat(catalog, TRUNCATION_CODE,
			      "go through code in %s that has no unwind table, and whose instructions do not show "
			      "its frame.",
			      catalog_text(catalog, code->path));
}

static uint32_t explain(const struct unwind *unwind, const struct stack_record *record)
{
	struct resolver_context *context = unwind->process->context;
	struct catalog *catalog = &context->catalog;
	switch (find_cause(unwind, record)) {
	case TRUNCATION_COPY:
		return explain_copy(context, unwind, record);
	case TRUNCATION_NO_TABLE:
		return explain_missing_table(catalog, unwind);
	case TRUNCATION_DEPTH:
		return catalog_caveat(
			catalog, TRUNCATION_CODE, "have more frames than the limit \"frames\" of %" PRIu64 "%s",
			context->limits.frames,
			context->limits.frames < MAX_FRAMES ? ". An administrator can raise it in hotasmd.conf."
							    : ", the most that a profile holds.");
	case TRUNCATION_ABSENT_PAGE:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "have a stack with a page that was not in memory, at which its copy stopped.");
	case TRUNCATION_RED_ZONE:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "are in code that keeps the way to its caller below the stack pointer, where "
				      "the copy does not reach.%s",
				      record->could_copy_red_zone ? " Use --backend bpf." : "");
	case TRUNCATION_STACK_SWITCH:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "have their callers on another stack, which is not copied.");
	case TRUNCATION_CODE_REPLACED:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "go through code that may have been freed before it could be read.");
	case TRUNCATION_NO_COPY:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "came without the thread's registers or a copy of its stack.");
	case TRUNCATION_LOST_REGISTER:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "have a frame that is found through a register of unknown value.");
	case TRUNCATION_SKID:
		return catalog_caveat(catalog, TRUNCATION_CODE,
				      "are of a precise event, and the thread had left the sampled function when its "
				      "stack was copied.");
	default:
		return catalog_caveat(catalog, TRUNCATION_CODE, "have a frame that leads to no valid caller.");
	}
}

uint32_t truncation_locate(const struct unwind *unwind, const struct stack_record *record)
{
	return catalog_placeholder(&unwind->process->context->catalog, UNKNOWN_NAME, TRUNCATED_NAME,
				   explain(unwind, record));
}
