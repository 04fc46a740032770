#include "elf/lines/die.h"

#include <dwarf.h>

/* Real chains of references have up to three links; a damaged file may have a cycle. */
#define MAX_REFERENCES 16

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : fallback;
}

bool die_follow(Dwarf_Attribute *reference, Dwarf_Die *ret)
{
	/* The GNU form has the same meaning and the same low bytes, and libdw follows it correctly. */
	if (reference->form == DW_FORM_ref_sup4 || reference->form == DW_FORM_ref_sup8)
		reference->form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(reference, ret);
}

Dwarf_Attribute *die_inherited(Dwarf_Die *die, unsigned name, Dwarf_Attribute *ret)
{
	Dwarf_Die at = *die;
	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (dwarf_attr(&at, name, ret))
			return ret;
		Dwarf_Attribute link;
		if (!dwarf_attr(&at, DW_AT_abstract_origin, &link) && !dwarf_attr(&at, DW_AT_specification, &link))
			return NULL;
		if (!die_follow(&link, &at))
			return NULL;
	}
	return NULL;
}

const char *die_function_name(Dwarf_Die *die)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (die_inherited(die, names[i], &attribute))
			return dwarf_formstring(&attribute);
	return NULL;
}
