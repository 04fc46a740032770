/* The input is aarch64 code, for the decoder that any host runs on a profile's bytes. */
#include <elf.h>

#include "isa/isa.h"
#include "isa/traits.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct isa *isa = isa_for(EM_AARCH64);
	struct cursor code = cursor_of(data, size);
	struct instruction_traits traits;
	_cleanup_vec_ u64_vec targets = { 0 };
	isa->traits(code, &traits);
	isa->plt_slot(code, FUZZ_BASE, 0);
	isa->find_call_targets(code, FUZZ_BASE, 0, UINT64_MAX, &targets);
	assert(isa->plt_stub_bytes(code, 0) > 0);
	for (size_t offset = 0; offset < size; offset += isa->instruction_bytes) {
		struct cursor rest = cursor_of(data + offset, size - offset);
		struct decoded decoded;
		struct operands operands;
		char text[64];
		bool is_valid = isa->decode(rest, FUZZ_BASE + offset, &decoded) == 0;
		assert(is_valid == (isa->operands(rest, FUZZ_BASE + offset, &operands) == 0));
		assert(!is_valid || (operands.count <= MAX_OPERANDS && operands.mnemonic));
		assert(isa->format(rest, FUZZ_BASE + offset, SYNTAX_ATT, text, sizeof(text)) == 0 || rest.left < 4);
		isa->has_piece_of_address(code, FUZZ_BASE, offset);
	}
	return 0;
}
