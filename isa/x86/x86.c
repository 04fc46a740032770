#include "isa/x86/x86.h"

#include <elf.h>

#include "isa/x86/traits.h"

#define INT3 0xcc

#ifdef __x86_64__
static const uint8_t x86_64_slots[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, REGISTER_PC };
/* The i386 psABI numbers them eax, ecx, edx, ebx, esp, ebp, esi, edi and eip. */
static const uint8_t i386_slots[] = { 0, 2, 1, 3, REGISTER_SP, REGISTER_BP, 4, 5, REGISTER_PC };
#endif

const struct isa isa_x86_64 = {
	.family = "x86",
	.elf_machine = EM_X86_64,
	.pointer_bytes = 8,
	.trap_byte = INT3,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.return_column = 16,
	.kept_by_calls = 0xf048, /* rbx, rbp, and r12 to r15 */
	.decode = x86_64_decode,
	.format = x86_64_format,
	.traits = x86_64_traits,
	.operands = x86_64_operands,
	.operation_of = x86_operation_of,
	.treatment_of = x86_treatment_of,
	.next_argument_register = x86_next_argument_register,
	.format_slot = x86_format_slot,
	.find_call_targets = x86_find_call_targets,
	.relocations = { .relative = R_X86_64_RELATIVE,
			 .irelative = R_X86_64_IRELATIVE,
			 .jump_slot = R_X86_64_JUMP_SLOT,
			 .glob_dat = R_X86_64_GLOB_DAT },
	.plt_stub_bytes = x86_plt_stub_bytes,
	.plt_slot = x86_64_plt_slot,
#ifdef __x86_64__
	.register_slots = x86_64_slots,
	.register_count = ARRAY_SIZE(x86_64_slots),
	.callee_saved_registers = CALLEE_SAVED_REGISTERS,
	.infer_frame = x86_64_infer_frame,
	.ends_with_call = x86_64_ends_with_call,
	.decode_common = x86_64_decode_common,
	.frame_before_return = x86_64_frame_before_return,
	.infer_nearby_frame = x86_64_infer_nearby_frame,
	.frame_after_entry = x86_64_frame_after_entry,
#endif
};

const struct isa isa_i386 = {
	.family = "x86",
	.elf_machine = EM_386,
	.pointer_bytes = 4,
	.trap_byte = INT3,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.return_column = 8,
	.kept_by_calls = 0xe8, /* ebx, ebp, esi and edi */
	.decode = i386_decode,
	.format = i386_format,
	.traits = i386_traits,
	.operands = i386_operands,
	.operation_of = x86_operation_of,
	.treatment_of = x86_treatment_of,
	.next_argument_register = x86_next_argument_register,
	.format_slot = x86_format_slot,
	.find_call_targets = x86_find_call_targets,
	.relocations = { .relative = R_386_RELATIVE, .jump_slot = R_386_JMP_SLOT, .glob_dat = R_386_GLOB_DAT },
	.plt_stub_bytes = x86_plt_stub_bytes,
	.plt_slot = i386_plt_slot,
#ifdef __x86_64__
	.register_slots = i386_slots,
	.register_count = ARRAY_SIZE(i386_slots),
	.callee_saved_registers = 0xfU << REGISTER_BX, /* ebx, esi, edi and ebp */
	.infer_frame = i386_infer_frame,
	.ends_with_call = i386_ends_with_call,
#endif
};
