#include "elf/variables/variable_type.h"

#include <dwarf.h>

/* Of typedefs, of dimensions, and of members inside members. A damaged file may have a cycle. */
#define MAX_NESTING 16

/* A type, or for an array of several dimensions, what is left of it after some subscripts. */
struct type {
	Dwarf_Die die;
	unsigned subscripts;
};

/* The type of a DIE, without typedefs and qualifiers. */
static bool find_type(Dwarf_Die *die, struct type *ret)
{
	struct type type = { *die };
	for (int i = 0; i < MAX_NESTING; i++) {
		Dwarf_Attribute link;
		if (!die_inherited(&type.die, DW_AT_type, &link) || !die_follow(&link, &type.die))
			return false;
		/* With -fdebug-types-section, a declaration stands for the definition in a type unit. */
		if (dwarf_attr(&type.die, DW_AT_signature, &link) && !die_follow(&link, &type.die))
			return false;
		switch (dwarf_tag(&type.die)) {
		case DW_TAG_typedef:
		case DW_TAG_const_type:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
			continue;
		default:
			*ret = type;
			return true;
		}
	}
	return false;
}

/* 0 for an array whose length varies. */
static uint64_t count_elements(struct type *array)
{
	Dwarf_Die range;
	uint64_t count = 1;
	int r = dwarf_child(&array->die, &range);
	for (unsigned i = 0; r == 0 && i < MAX_NESTING; i++, r = dwarf_siblingof(&range, &range))
		if (i >= array->subscripts)
			count *= die_number(&range, DW_AT_count, die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
	return count;
}

static uint64_t size_of(struct type type)
{
	uint64_t count = 1;
	for (int i = 0; i < MAX_NESTING; i++) {
		int tag = dwarf_tag(&type.die);
		uint8_t address_bytes = 0;
		if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
			dwarf_cu_info(type.die.cu, NULL, NULL, NULL, NULL, NULL, &address_bytes, NULL);
		if (tag != DW_TAG_array_type)
			return count * die_number(&type.die, DW_AT_byte_size, address_bytes);
		count *= count_elements(&type);
		if (!find_type(&type.die, &type))
			return 0;
	}
	return 0;
}

uint64_t variable_type_bytes(Dwarf_Die *variable)
{
	struct type type;
	return find_type(variable, &type) ? size_of(type) : 0;
}

/* A descent from a variable to the smallest part of it that holds some bytes. */
struct descent {
	struct type type;
	uint64_t offset, bytes; /* the bytes, within `type` */
	char name[MAX_PART_NAME_BYTES + 1];
	size_t *steps_left;
};

static bool extend_name(struct descent *descent, const char *before, const char *text, const char *after)
{
	size_t used = strlen(descent->name), room = sizeof(descent->name) - used;
	return (size_t)snprintf(descent->name + used, room, "%s%s%s", before, text, after) < room;
}

static bool enter_member(struct descent *descent)
{
	Dwarf_Die member;
	for (int r = dwarf_child(&descent->type.die, &member); r == 0; r = dwarf_siblingof(&member, &member)) {
		if (*descent->steps_left == 0)
			return false;
		--*descent->steps_left;
		int tag = dwarf_tag(&member);
		if (tag != DW_TAG_member && tag != DW_TAG_inheritance)
			continue;
		uint64_t start = die_number(&member, DW_AT_data_member_location, UINT64_MAX);
		struct type type;
		if (start > descent->offset || dwarf_hasattr(&member, DW_AT_bit_size) || !find_type(&member, &type))
			continue;
		/* An empty class has a size of 1, and shares its byte with a real member. */
		uint64_t size = size_of(type);
		if (descent->offset - start + descent->bytes > size ||
		    (size == 1 && dwarf_tag(&type.die) != DW_TAG_base_type))
			continue;
		descent->type = type;
		descent->offset -= start;
		const char *name = tag == DW_TAG_member ? die_string(&member, DW_AT_name) : NULL;
		return !name || extend_name(descent, ".", name, "");
	}
	return false;
}

static bool enter_element(struct descent *descent)
{
	/* Only arrays that count from 0, row by row, are given subscripts: Fortran's need not. */
	Dwarf_Die range, unit;
	if (!dwarf_diecu(&descent->type.die, &unit, NULL, NULL) || dwarf_child(&descent->type.die, &range) != 0)
		return false;
	Dwarf_Sword lower_bound;
	int language = (int)die_number(&unit, DW_AT_language, DW_LANG_C);
	if (dwarf_default_lower_bound(language, &lower_bound) == 0 && lower_bound != 0)
		return false;

	struct type element = descent->type;
	element.subscripts++;
	bool has_more_dimensions = true;
	for (unsigned i = 0; i < element.subscripts && has_more_dimensions; i++)
		has_more_dimensions = dwarf_siblingof(&range, &range) == 0;
	if (!has_more_dimensions && !find_type(&descent->type.die, &element))
		return false;
	uint64_t size = size_of(element);
	if (size == 0 || descent->offset % size + descent->bytes > size)
		return false;
	char index[24];
	snprintf(index, sizeof(index), "%" PRIu64, descent->offset / size);
	descent->type = element;
	descent->offset %= size;
	return extend_name(descent, "[", index, "]");
}

/* Returns whether the bytes are exactly some part, or are the low bytes of a number. */
static bool descend(struct descent *descent)
{
	for (int i = 0; i < MAX_NESTING; i++) {
		if (descent->offset == 0 && descent->bytes >= size_of(descent->type))
			return true;
		switch (dwarf_tag(&descent->type.die)) {
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
			if (!enter_member(descent))
				return false;
			break;
		case DW_TAG_array_type:
			if (!enter_element(descent))
				return false;
			break;
		case DW_TAG_union_type:
			return false;
		default:
			return descent->offset == 0;
		}
	}
	return false;
}

char *variable_type_name_part(Dwarf_Die *variable, const char *name, uint64_t offset, uint64_t bytes,
			      size_t *steps_left)
{
	struct descent descent = { .offset = offset, .bytes = bytes, .steps_left = steps_left };
	if (!find_type(variable, &descent.type))
		return xasprintf("part of %s", name);
	if (offset == 0 && bytes >= size_of(descent.type))
		return xstrdup(name);
	if (extend_name(&descent, "", name, "") && descend(&descent))
		return xstrdup(descent.name);
	return xasprintf("part of %s", name);
}
