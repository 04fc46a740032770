/* The input is the memory of a JVM whose libjvm.so is fixtures/jvm.c. Its entry point leads to the samples. */
#include "tests/fuzz/fuzz.h"

#include <elf.h>

#define MAX_SAMPLES 16
#define LIBRARY_END (FUZZ_BASE + 0x200)

struct fuzz_sample {
	uint64_t pc, sp, bp, bx;
};

static struct cursor memory_at(struct cursor memory, uint64_t address)
{
	return cursor_skip(&memory, address - FUZZ_BASE) == 0 ? memory : cursor_of(NULL, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor memory = cursor_of(data, size), library = fuzz_fixture("jvm.elf");
	struct resolver *resolver = replay_new("fuzz", true, -1, fuzz_file(memory, FUZZ_BASE));
	replay_mapping(resolver, (struct mapping_record){ .start = FUZZ_BASE, .end = LIBRARY_END }, "/libjvm.so",
		       fuzz_file(library, 0));
	replay_mapping(resolver, (struct mapping_record){ .start = LIBRARY_END, .end = FUZZ_BASE + MIB }, "//anon", -1);

	uint64_t entry = 0;
	cursor_peek(memory, offsetof(Elf64_Ehdr, e_entry), &entry);
	struct cursor samples = memory_at(memory, entry);
	struct fuzz_sample sample;
	for (int i = 0; i < MAX_SAMPLES && cursor_read(&samples, &sample) == 0 && sample.pc; i++) {
		struct registers registers = { .known = ALL_REGISTERS };
		registers.values[REGISTER_PC] = sample.pc & INT64_MAX;
		registers.values[REGISTER_SP] = registers.values[REGISTER_13] = sample.sp;
		registers.values[REGISTER_BP] = sample.bp;
		registers.values[REGISTER_BX] = registers.values[REGISTER_AX] = sample.bx;
		struct cursor stack = memory_at(memory, sample.sp);
		replay_stack(resolver, &registers, cursor_of(stack.at, MIN(stack.left, KIB)));
	}

	if (size != library.left || memcmp(data, library.at, size) != 0) {
		fuzz_finish(resolver);
		return 0;
	}
	/* The seed itself must be understood, or its mutations would test nothing. */
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	_cleanup_free_ char *text = replay_render(&profile, &VIEW_DEFAULTS);
	const char *expected[] = { "c2, level 4, demo.Fuzz::hot",
				   "inlined in demo.Fuzz::hot (Fuzz.java:8)",
				   "method entry point",
				   "call_stub",
				   "vtable stub",
				   "worker" };
	assert(text);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		if (!strstr(text, expected[i])) {
			fprintf(stderr, "expected \"%s\" in:\n%s", expected[i], text);
			abort();
		}
	}
	return 0;
}
