#include "isa/aarch64/aarch64.h"

#include <elf.h>

#ifdef __aarch64__
static const uint8_t slots[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 };
#endif

const struct isa isa_aarch64 = {
	.family = "aarch64",
	.elf_machine = EM_AARCH64,
	.pointer_bytes = 8,
	.instruction_bytes = WORD_BYTES,
	.trap_byte = 0xcc, /* V8's, which is the same on every machine */
	.stack_pointer = SP,
	.frame_pointer = X29,
	.return_column = X30,
	.kept_by_calls = UINT64_C(0x7ff) << 19, /* x19 to x29; of v8 to v15, only the low halves are kept */
	.decode = aarch64_decode,
	.format = aarch64_format,
	.why_no_text = aarch64_why_no_text,
	.traits = aarch64_traits,
	.operands = aarch64_operands,
	.operation_of = aarch64_operation_of,
	.treatment_of = aarch64_treatment_of,
	.next_argument_register = aarch64_next_argument_register,
	.format_slot = aarch64_format_slot,
	.has_piece_of_address = aarch64_has_piece_of_address,
	.find_call_targets = aarch64_find_call_targets,
	.relocations = { .relative = R_AARCH64_RELATIVE,
			 .irelative = R_AARCH64_IRELATIVE,
			 .jump_slot = R_AARCH64_JUMP_SLOT,
			 .glob_dat = R_AARCH64_GLOB_DAT },
	.plt_stub_bytes = aarch64_plt_stub_bytes,
	.plt_slot = aarch64_plt_slot,
#ifdef __aarch64__
	.register_slots = slots,
	.register_count = ARRAY_SIZE(slots),
	.callee_saved_registers = CALLEE_SAVED_REGISTERS,
	.infer_frame = aarch64_infer_frame,
	.ends_with_call = aarch64_ends_with_call,
	.decode_common = aarch64_decode_common,
	.infer_nearby_frame = aarch64_infer_nearby_frame,
#endif
};
