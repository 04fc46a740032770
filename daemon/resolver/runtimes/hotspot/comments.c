#include "daemon/resolver/runtimes/hotspot/comments.h"

#include "daemon/resolver/runtimes/branch_targets.h"
#include "daemon/resolver/runtimes/hotspot/scopes.h"
#include "isa/x86/disasm.h"

static const char *const mark_names[MARK_COUNT] = {
	[MARK_ENTRY] = "Entry Point",
	[MARK_VERIFIED_ENTRY] = "Verified Entry Point",
	[MARK_OSR_ENTRY] = "OSR Entry Point",
	[MARK_STUBS] = "Stub Code",
	[MARK_EXCEPTION] = "Exception Handler",
	[MARK_DEOPT] = "Deopt Handler Code",
	[MARK_HANDLE_DEOPT] = "Deopt MH Handler Code",
};

/* Where marks coincide, the later one says more. */
static const char *mark_at(const struct blob *blob, uint64_t address)
{
	for (size_t i = MARK_COUNT; i-- > 0;)
		if (blob->marks[i] == address)
			return mark_names[i];
	return NULL;
}

static uint64_t next_mark(const struct blob *blob, uint64_t address)
{
	uint64_t next = blob->code_end;
	for (size_t i = 0; i < MARK_COUNT; i++)
		if (blob->marks[i] > address)
			next = MIN(next, blob->marks[i]);
	return next;
}

/* "test %eax,(register)" or "test %eax,offset(%rip)". */
static bool is_test_of_memory(struct cursor bytes)
{
	uint8_t operands;
	cursor_accept(&bytes, "\x41");
	return cursor_accept(&bytes, "\x85") && cursor_read(&bytes, &operands) == 0 && (operands & 0xf8) == 0;
}

/* "mov offset(%r15),register": r15 holds the thread. */
static bool is_load_from_thread(struct cursor bytes)
{
	uint8_t operands;
	return (cursor_accept(&bytes, "\x49\x8b") || cursor_accept(&bytes, "\x4d\x8b")) &&
	       cursor_read(&bytes, &operands) == 0 && (operands & 7) == 7;
}

static const char *poll_at(struct vm *vm, struct blob *blob, uint64_t offset, struct cursor bytes, struct cursor before,
			   const struct decoded *instruction)
{
	/* "cmp offset(%r15),%rsp" */
	if (cursor_accept(&bytes, "\x49\x3b\x67") || cursor_accept(&bytes, "\x49\x3b\xa7"))
		return "safepoint poll at return";
	if (is_test_of_memory(bytes) &&
	    (instruction->reference || is_load_from_thread(before) || scopes_has_record(vm, blob, offset)))
		return "safepoint poll";
	return NULL;
}

void comments_add(struct vm *vm, struct blob *blob, struct code *code, uint64_t time_ns)
{
	_cleanup_vec_ u64_vec targets = { 0 };
	struct cursor bytes = cursor_of(code->data.items, code->data.count), before = { 0 };
	for (uint64_t offset = 0, mark = code->address; bytes.left > 0;) {
		uint64_t address = code->address + offset;
		const char *text = address == mark ? mark_at(blob, address) : NULL;
		mark = address == mark ? next_mark(blob, address) : mark;
		uint64_t room = mark - address;
		struct decoded instruction = { .length = 1 };
		bool is_decoded = disasm_decode(DISASM_64_BIT, cursor_of(bytes.at, MIN(bytes.left, room)), address,
						&instruction) == 0;
		if (!text && is_decoded)
			text = poll_at(vm, blob, offset, bytes, before, &instruction);
		if (text)
			vec_add(&code->comments, { (int64_t)offset, catalog_string(vm->catalog, text) });
		branch_targets_collect(code, &instruction, &targets);
		cursor_take(&bytes, instruction.length, &before);
		offset += instruction.length;
	}
	branch_targets_name_collected(vm->process, code, &targets, time_ns);
}
