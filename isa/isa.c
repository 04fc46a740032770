#include "isa/isa.h"

#include "isa/registers.h"
#include "isa/x86/machines.h"

static const struct isa *const isas[] = { &isa_x86_64, &isa_i386 };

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

const struct isa *isa_of_format_1(bool is_32_bit)
{
	return is_32_bit ? &isa_i386 : &isa_x86_64;
}
