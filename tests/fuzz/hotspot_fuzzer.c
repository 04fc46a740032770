/* Fuzzes the HotSpot runtime. The input is the memory of a JVM whose libjvm.so is fixtures/jvm.c. The e_entry of its
 * ELF header points to an array of struct fuzz_sample, which are replayed as samples. */
#include "tests/fuzz/fuzz.h"

#include <elf.h>

#define MAX_SAMPLES 16
#define STUB_SAMPLE 7 /* the index of a sample of fixtures/jvm.c that is in call_stub */
#define LIBRARY_END (FUZZ_BASE + 0x200)

struct fuzz_sample {
	uint64_t pc, sp, bp, bx;
};

static struct cursor memory_at(struct cursor memory, uint64_t address)
{
	return cursor_skip(&memory, address - FUZZ_BASE) == 0 ? memory : cursor_of(NULL, 0);
}

static struct resolver *start_jvm(struct cursor library, int memory_fd)
{
	struct resolver *resolver = replay_new("fuzz", true, -1, memory_fd);
	/* The code cache comes first. It lies inside the fixture's one segment, so after the library it would be taken
	 * for the library's own text, moved to anonymous memory. */
	replay_mapping(resolver, (struct mapping_record){ .start = LIBRARY_END, .end = FUZZ_BASE + MIB }, "//anon", -1);
	replay_mapping(resolver, (struct mapping_record){ .start = FUZZ_BASE, .end = LIBRARY_END }, "/libjvm.so",
		       fuzz_file(library, 0));
	return resolver;
}

static struct cursor samples_of(struct cursor memory)
{
	uint64_t entry = 0;
	cursor_peek(memory, offsetof(Elf64_Ehdr, e_entry), &entry);
	return memory_at(memory, entry);
}

/* An nmethod that is first seen as a caller, and replaced before its first sample, keeps its name but has no bytes. */
static void check_code_that_cannot_be_copied(struct cursor library)
{
	static const int32_t compile_id_to_entry_bci[] = { 7, 4, 0, -1 };
	const uint8_t *compile_id =
		memmem(library.at, library.left, compile_id_to_entry_bci, sizeof(compile_id_to_entry_bci));
	struct registers registers = { .known = ALL_REGISTERS };
	int r = cursor_peek(samples_of(library), offsetof(struct fuzz_sample, pc), &registers.values[REGISTER_PC]);
	assert(r == 0 && compile_id);

	int memory_fd = fuzz_file(library, FUZZ_BASE);
	struct resolver *resolver = start_jvm(library, memory_fd);
	replay_precise_stack(resolver, 0, &registers, cursor_of(NULL, 0));
	/* Reading another blob ends the use of the copy that came with the nmethod's header. */
	struct fuzz_sample in_stub;
	r = cursor_peek(samples_of(library), STUB_SAMPLE * sizeof(in_stub), &in_stub);
	assert(r == 0);
	replay_sample(resolver, 1, in_stub.pc, 100);
	ssize_t written = pwrite(memory_fd, "\x08", 1, (off_t)FUZZ_BASE + (compile_id - library.at));
	assert(written == 1);
	/* The sample is dated before the nmethod was read, so the code cache attributes it to that nmethod. */
	replay_sample(resolver, 1, registers.values[REGISTER_PC], 100);

	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	_cleanup_free_ char *text = replay_render(&profile, &VIEW_DEFAULTS);
	assert(text && strstr(text, "demo.Fuzz::hot") && strstr(text, "<no instructions: see the warnings>"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor memory = cursor_of(data, size), library = fuzz_fixture("jvm.elf");
	struct resolver *resolver = start_jvm(library, fuzz_file(memory, FUZZ_BASE));
	struct cursor samples = samples_of(memory);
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
	/* The unchanged seed must resolve fully; otherwise its mutations would never reach the parsers. */
	_cleanup_vec_ byte_vec profile = { 0 };
	replay_end(resolver, NS_PER_S, &profile);
	_cleanup_free_ char *text = replay_render(&profile, &VIEW_DEFAULTS);
	const char *expected[] = {
		"c2, level 4, demo.Fuzz::hot", "Fuzz.java:8", "method entry point", "call_stub", "vtable stub", "worker"
	};
	assert(text);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		if (!strstr(text, expected[i])) {
			fprintf(stderr, "expected \"%s\" in:\n%s", expected[i], text);
			abort();
		}
	}
	check_code_that_cannot_be_copied(library);
	return 0;
}
