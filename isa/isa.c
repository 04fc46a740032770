#include "isa/isa.h"

#include <elf.h>

#include "isa/aarch64/machines.h"
#include "isa/registers.h"
#include "isa/x86/machines.h"

static const struct isa *const isas[] = { &isa_x86_64, &isa_i386, &isa_aarch64 };

static int decode_nothing(struct cursor bytes, uint64_t address, struct decoded *ret)
{
	return -EBADMSG;
}

static int find_no_traits(struct cursor bytes, struct instruction_traits *ret)
{
	return -EBADMSG;
}

static int find_no_operands(struct cursor bytes, uint64_t address, struct operands *ret)
{
	return -EBADMSG;
}

/* Such as the 32-bit Arm code that some aarch64 machines run. Its listings show bytes. */
static const struct isa isa_unknown = { .family = "an unknown machine",
					.elf_machine = EM_ARM,
					.pointer_bytes = 4,
					.decode = decode_nothing,
					.traits = find_no_traits,
					.operands = find_no_operands };

const struct isa *isa_for(unsigned elf_machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(isas); i++)
		if (isas[i]->elf_machine == elf_machine)
			return isas[i];
	return NULL;
}

const struct isa *isa_host(void)
{
	return &HOST_ISA;
}

const struct isa *isa_host_32_bit(void)
{
	return &HOST_ISA_32_BIT;
}

const struct isa *isa_of_profile(unsigned machine, bool is_32_bit)
{
	if (machine == 0)
		return is_32_bit ? &isa_i386 : &isa_x86_64;
	return isa_for(machine) ?: &isa_unknown;
}

unsigned isa_profile_machine(const struct isa *isa)
{
	return isa == &isa_x86_64 || isa == &isa_i386 ? 0 : isa->elf_machine;
}

const char *isa_architecture_name(unsigned machine)
{
	if (machine == 0)
		return "x86-64";
	return machine == EM_AARCH64 ? "aarch64" : "unknown";
}
