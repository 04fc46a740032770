#include "daemon/resolver/runtimes/live_code.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/code_window.h"
#include "daemon/resolver/runtimes/operand_notes.h"

/* A JIT compiler patches its code in small ways, as when it redirects a call. Code counts as replaced, and not patched,
 * once more than PATCH_BYTES and more than 1/PATCH_SHARE of its bytes have changed. */
#define PATCH_BYTES 8
#define PATCH_SHARE 4

/* In a wide profile, samples are asked for promptly while one in so many has come too late for its code. */
#define LATE_SHARE 400

/* In a small profile any new code may be the next hot spot. A wide one meets new code for ever, and prompt samples
 * would take more CPU time than all the rest, so there the program must have shown that it replaces code. */
static void note_new_code(struct resolver_context *context)
{
	if (!warmth_is_wide(context) || context->late_jit_samples * LATE_SHARE > context->event_samples)
		context->has_new_jit_code = true;
}

void live_code_count_late(struct resolver_context *context)
{
	context->late_jit_samples++;
	note_new_code(context);
}

bool live_code_copy(struct live_code *live, struct process *process)
{
	struct code *code = live->code;
	live->copied_ns = live->checked_ns = now_ns();
	code->is_sampled = true;
	vec_reserve(&code->data, code_bytes_to_copy(code));
	code->data.count = process_read_some(process, code->address, code->data.items, code_bytes_to_copy(code));
	note_new_code(process->context);
	return code->data.count > 0;
}

struct constant_source {
	const struct process *process;
	const struct code *code;
};

/* A JIT compiler puts constants among a function's instructions or near them. Memory outside the function counts as
 * constant only in the function's own mapping, and only if that is not writable. */
static size_t read_constant(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct constant_source *source = context;
	const struct code *code = source->code;
	struct cursor own = cursor_of(code->data.items, MIN(code->data.count, code->size));
	if (cursor_skip(&own, address - code->address) == 0 && cursor_copy(&own, buffer, size) == 0)
		return size;
	const struct mapping *mapping = process_mapping(source->process, code->address);
	if (!mapping || mapping->is_writable || address < mapping->start || address >= mapping->end)
		return 0;
	return process_read_some(source->process, address, buffer, MIN(size, mapping->end - address));
}

void live_code_annotate(const struct live_code *live, struct process *process, unsigned decodings)
{
	struct code *code = live->code;
	struct constant_source source = { process, code };
	struct program_data data = { .address = code->address, .context = &source, .read_constant = read_constant };
	if (decodings & DECODING_TARGETS)
		branch_targets_name_live(process, code, live->copied_ns);
	/* A window may begin inside an instruction, and all that is decoded from there may be wrong. */
	if (decodings & DECODING_OPERANDS && code->layout != HOTASM__CODE__LAYOUT__FRAGMENT)
		operand_notes_add(&process->context->catalog, code, &data);
}

/* Whether a byte is one that JIT compilers fill unused code memory with. */
static bool is_filler(const struct code *code, uint8_t byte)
{
	return byte == 0x00 || byte == code->isa->trap_byte;
}

/* Reads the code from the process again, and records whether and how much it has changed. */
static void poll_memory(struct live_code *live, const struct process *process)
{
	const byte_vec *copy = &live->code->data;
	_cleanup_free_ uint8_t *bytes = xreallocarray(NULL, copy->count, 1);
	live->checked_ns = now_ns();
	/* If the memory was unmapped or the process has exited, the copy is taken to be still right. */
	if (process_read(process, live->code->address, bytes, copy->count) < 0)
		return;
	if (memcmp(bytes, live->present.count ? live->present.items : copy->items, copy->count) == 0)
		return;

	size_t changed = 0, used = 0;
	for (size_t i = 0; i < MIN(copy->count, live->code->size); i++) {
		used += !is_filler(live->code, copy->items[i]);
		changed += !is_filler(live->code, copy->items[i]) && bytes[i] != copy->items[i];
	}
	live->is_replaced = changed > PATCH_BYTES && changed > used / PATCH_SHARE;
	live->present.count = 0;
	vec_append(&live->present, bytes, copy->count);
	live->present_since_ns = now_ns();
}

bool live_code_is_blank(struct cursor bytes)
{
	return bytes.left == 0 || memcmp(bytes.at, bytes.at + 1, bytes.left - 1) == 0;
}

bool live_code_compare(struct live_code *live, struct cursor recorded)
{
	byte_vec *copy = &live->code->data;
	/* Filler in a record stands for what was not yet written, such as an address that the linker fills in. */
	size_t changed = 0, used = 0;
	for (size_t i = 0; i < MIN(copy->count, recorded.left); i++) {
		used += !is_filler(live->code, recorded.at[i]);
		changed += !is_filler(live->code, recorded.at[i]) && copy->items[i] != recorded.at[i];
	}
	if (copy->count >= recorded.left && (changed <= PATCH_BYTES || changed <= used / 2))
		return false;
	if (copy->count >= recorded.left) {
		vec_append(&live->present, copy->items, recorded.left);
		live->is_replaced = true;
	} else {
		/* The code could not be read in full from the process, so it is never polled for changes. */
		live->checked_ns = UINT64_MAX;
	}
	copy->count = 0;
	vec_append(copy, recorded.at, recorded.left);
	return true;
}

bool live_code_still_holds(const struct live_code *live, const struct code *copy, uint64_t address)
{
	const byte_vec *present = live->present.count ? &live->present : &live->code->data;
	size_t offset = address - copy->address, end = MIN(present->count, copy->data.count);
	return offset >= end || memcmp(present->items + offset, copy->data.items + offset,
				       MIN(end - offset, MAX_INSTRUCTION_BYTES)) == 0;
}

/* Makes the patched bytes a new piece of code with the same name and lines. Earlier samples keep the old bytes. */
static void start_version(struct live_code *live, const struct lookup *lookup)
{
	struct catalog *catalog = &lookup->process->context->catalog;
	const struct code *old = live->code;
	struct code *code =
		catalog_add_code(catalog, catalog_text(catalog, old->origin), old->method, old->address, old->size);
	code->detail = old->detail;
	code->caveat = old->caveat;
	code->entry_distance = old->entry_distance;
	code->layout = old->layout;
	code->isa = old->isa;
	code->has_approximate_lines = old->has_approximate_lines;
	code->is_sampled = true;
	code->samples = old->samples;
	code->data = live->present;
	vec_append(&code->line_offsets, old->line_offsets.items, old->line_offsets.count);
	vec_append(&code->line_frames, old->line_frames.items, old->line_frames.count);
	vec_append(&code->comments, old->comments.items, old->comments.count);
	live->present = (byte_vec){ 0 };
	live->is_replaced = false;
	live->code = code;
	live->versions++;
	live->copied_ns = lookup->time_ns;
	note_new_code(lookup->process->context);
}

/* Whether the copy has only filler at an address. A sample there cannot have run the old bytes. */
static bool was_unused(const struct code *code, uint64_t address)
{
	size_t offset = address - code->address;
	for (size_t i = offset; i < MIN(offset + 4, code->data.count); i++)
		if (!is_filler(code, code->data.items[i]))
			return false;
	return true;
}

enum live_verdict live_code_check(struct live_code *live, const struct lookup *lookup, bool is_nameless)
{
	if (live->code->data.count == 0)
		return LIVE_SAME;
	if (lookup->time_ns >= live->checked_ns)
		poll_memory(live, lookup->process);
	if (live->present.count == 0)
		return LIVE_SAME;

	bool is_after_change = lookup->time_ns >= live->present_since_ns;
	if (live->is_replaced && !is_nameless)
		return is_after_change ? LIVE_REPLACED : LIVE_IN_DOUBT;
	if (live_code_still_holds(live, live->code, lookup->address))
		return LIVE_SAME;
	bool ran_new_bytes = is_after_change || was_unused(live->code, lookup->address);
	if (!ran_new_bytes || live->versions >= MAX_CODE_VERSIONS)
		return LIVE_IN_DOUBT;
	start_version(live, lookup);
	return LIVE_SAME;
}

uint32_t live_code_explain_no_bytes(const struct process *process)
{
	struct catalog *catalog = &process->context->catalog;
	if (!process->context->may_read_memory)
		return catalog_caveat(catalog, "no-memory",
				      "are in JIT code whose instructions cannot be shown, because \"read-memory\" is "
				      "off for this daemon. An administrator can turn it on in hotasmd.conf.");
	if (process->memory_fd < 0)
		return catalog_caveat(
			catalog, "no-memory",
			"are in JIT code whose instructions cannot be shown, because the process's memory "
			"could not be opened: it ended too soon, or kernel.yama.ptrace_scope forbids it. "
			"At 1 or 2, that setting does not bind a daemon that runs as root.");
	return catalog_caveat(catalog, "no-memory",
			      "are in JIT code that was gone before its instructions could be read.");
}

void live_code_free(struct live_code *live)
{
	if (live)
		vec_free(&live->present);
	free(live);
}
