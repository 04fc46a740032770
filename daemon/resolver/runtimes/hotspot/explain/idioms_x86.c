/* idioms.h for x86-64. Safepoint polls are as LIR_Assembler::safepoint_poll() and MacroAssembler::safepoint_poll() emit
 * them (src/hotspot/cpu/x86/ in the JDK). A `test` reads a page that the JVM makes unreadable to stop the thread.
 *
 *   JDK 8:   test %eax,offset(%rip)
 *   JDK 11+: mov offset(%r15),%reg; test %eax,(%reg)    where r15 holds the JavaThread
 *   JDK 17+: cmp offset(%r15),%rsp; ja slow_path        at a return only */

#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"

const int idioms_thread_register = 15, idioms_first_argument = 4 /* rsi */;
const unsigned idioms_post_call_nop_bytes = 8;

struct relocation_format idioms_relocation_format(unsigned major_version)
{
	return (struct relocation_format){ major_version >= 21 ? 3 : 2, 1 };
}

enum branch_condition idioms_condition(const struct operands *branch)
{
	const char *mnemonic = branch->mnemonic;
	if (streq(mnemonic, "jz") || streq(mnemonic, "jnz"))
		return streq(mnemonic, "jz") ? CONDITION_ZERO : CONDITION_NOT_ZERO;
	if (streq(mnemonic, "jnb") || streq(mnemonic, "jnbe"))
		return CONDITION_ABOVE;
	return streq(mnemonic, "jb") || streq(mnemonic, "jbe") ? CONDITION_BELOW : CONDITION_OTHER;
}

/* One instruction holds any pointer, and a call reaches all of the code cache. */
void idioms_join_constant(struct cursor bytes, struct operands *operands)
{
}

uint64_t idioms_trampoline_target(struct cursor bytes)
{
	return 0;
}

bool idioms_only_probes(const struct operands *operands)
{
	return streq(operands->mnemonic, "test");
}

/* "test %eax,(%reg)" or "test %eax,offset(%rip)". */
static bool is_test_of_memory(struct cursor bytes)
{
	uint8_t modrm;
	cursor_accept(&bytes, "\x41"); /* the REX prefix for r8 to r15 */
	if (!cursor_accept(&bytes, "\x85"))
		return false;
	return cursor_read(&bytes, &modrm) == 0 && (modrm & 0xf8) == 0;
}

/* "mov offset(%r15),%reg", which loads a field of the JavaThread. */
static bool is_load_from_thread(struct cursor bytes)
{
	uint8_t modrm;
	if (!cursor_accept(&bytes, "\x49\x8b") && !cursor_accept(&bytes, "\x4d\x8b"))
		return false;
	return cursor_read(&bytes, &modrm) == 0 && (modrm & 7) == 7;
}

/* "cmp offset(%r15),%rsp", with an offset of 8 or 32 bits. */
static bool is_return_poll(struct cursor bytes)
{
	return cursor_accept(&bytes, "\x49\x3b\x67") || cursor_accept(&bytes, "\x49\x3b\xa7");
}

const char *idioms_poll_at(const struct vm *vm, struct blob *blob, uint64_t offset, struct cursor bytes,
			   struct cursor previous, const struct decoded *instruction)
{
	/* This is asked of every instruction of warm code, and the first byte rules out most. */
	uint8_t first;
	if (cursor_peek(bytes, 0, &first) < 0 || (first != 0x49 && first != 0x41 && first != 0x85))
		return NULL;
	if (is_return_poll(bytes))
		return "safepoint poll at return";
	if (!is_test_of_memory(bytes))
		return NULL;
	/* The compiler may schedule other instructions between the load and the test. Such a poll is known by its
	 * PcDesc, except in Graal's code, where a null check is the same instruction and has one too. */
	if (instruction->reference || is_load_from_thread(previous))
		return SAFEPOINT_POLL;
	return blob->compiler != COMPILER_JVMCI && blob_has_pc_desc(vm, blob, offset) ? SAFEPOINT_POLL : NULL;
}
