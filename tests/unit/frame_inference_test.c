/* Frame rules that are inferred from instructions, held against the compiler's own call frame information. */
#include <dlfcn.h>
#include <fcntl.h>

#include "tests/unit/test.h"

#include "elf/cfi.h"
#include "elf/eh_frame.h"
#include "isa/frame_tracker.h"

TEST(inferred_frames_agree_with_the_unwind_tables_of_libc)
{
	Dl_info libc;
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	_cleanup_close_ int fd = open(libc.dli_fname, O_RDONLY | O_CLOEXEC);
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	assert_int_equal(elf_file_open(fd, &file), 0);
	struct cfi_table *table = cfi_table_new(file);
	size_t compared = 0, wrong = 0, instructions = 0;
	for (uint64_t probe = 0, pc, end; probe < file->bytes.left; probe += 4099) {
		struct decoded instruction;
		if (eh_frame_function_bounds(file, probe, &pc, &end) < 0)
			continue;
		for (; pc < end && file->isa->decode(elf_file_bytes_at(file, pc), pc, &instruction) == 0;
		     pc += instruction.length) {
			if (instructions++ % 61 != 0 || instruction.flow == FLOW_PADDING)
				continue;
			const struct cfi_row *row = cfi_table_find(table, pc, NULL, NULL);
			const struct frame_rule *rule =
				cfi_table_infer(table, (struct frame_site){ .pc = pc, .is_interrupted = true });
			struct formula cfa = rule->caller[REGISTER_SP];
			if (!row || row->expressions || rule->kind != FRAME_CALLED || cfa.loads ||
			    cfa.base != row->cfa_register)
				continue;
			compared++;
			wrong += cfa.offsets[0] != row->cfa_offset;
		}
	}
	cfi_table_free(table);
	print_message("%zu of %zu differ\n", wrong, compared);
	assert_true(compared > 500);
	/* The few that differ pass a call that never returns. The unwinder's check of the return address is for those.
	 */
	assert_true(wrong * 100 < compared);
}

TEST(a_rule_that_is_borrowed_in_a_large_function_is_the_one_that_would_be_inferred)
{
	Dl_info libc;
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	_cleanup_close_ int fd = open(libc.dli_fname, O_RDONLY | O_CLOEXEC);
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;
	assert_int_equal(elf_file_open(fd, &file), 0);
	struct cfi_table *table = cfi_table_new(file);
	size_t compared = 0, instructions = 0;
	struct frame_site site = { .is_interrupted = true };
	for (uint64_t probe = 0; probe < file->bytes.left && compared < 400; probe += 4099) {
		if (eh_frame_function_bounds(file, probe, &site.entry, &site.end) < 0 || site.end - site.entry < 4096)
			continue;
		site.code = elf_file_bytes_at(file, site.entry);
		site.code_vaddr = site.pc = site.entry;
		for (struct decoded instruction;
		     site.pc < site.end &&
		     file->isa->decode(elf_file_bytes_at(file, site.pc), site.pc, &instruction) == 0;
		     site.pc += instruction.length) {
			if (instructions++ % 37 != 0)
				continue;
			const struct frame_rule *borrowed = cfi_table_infer(table, site);
			struct frame_rule own;
			file->isa->infer_frame(&site, &own);
			if (own.kind != FRAME_CALLED || !own.caller[REGISTER_SP].is_known)
				continue;
			compared++;
			assert_true(formula_equals(borrowed->caller[REGISTER_SP], own.caller[REGISTER_SP]));
			assert_true(formula_equals(borrowed->caller[REGISTER_PC], own.caller[REGISTER_PC]));
		}
	}
	cfi_table_free(table);
	assert_true(compared > 100);
}
