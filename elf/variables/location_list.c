#include "elf/variables/location_list.h"

#include <dwarf.h>

/* Reads an offset into the section of the lists. libdw would check it against that section, which it does not have, so
 * it is made to see a plain number. */
static bool read_offset(const struct location_unit *unit, Dwarf_Attribute attribute, Dwarf_Word *ret)
{
	if (attribute.form == DW_FORM_sec_offset)
		attribute.form = unit->offset_bytes == 8 ? DW_FORM_data8 : DW_FORM_data4;
	attribute.code = DW_AT_const_value;
	return dwarf_formudata(&attribute, ret) == 0;
}

bool location_unit_init(struct debug_info *info, struct debug_unit *unit, struct location_unit *ret)
{
	*ret = (struct location_unit){ info, unit, debug_info_addresses(info, unit) };
	if (dwarf_cu_info(unit->root.cu, &ret->version, NULL, NULL, NULL, NULL, &ret->address_bytes,
			  &ret->offset_bytes) != 0)
		return false;
	if (dwarf_lowpc(&unit->skeleton, &ret->base_address) != 0)
		ret->base_address = 0;
	/* A split unit names no base: its table of offsets follows the section's header. */
	ret->lists_base = ret->offset_bytes == 8 ? 20 : 12;
	Dwarf_Attribute base;
	return !dwarf_attr(&unit->root, DW_AT_loclists_base, &base) || read_offset(ret, base, &ret->lists_base);
}

bool location_single(Dwarf_Attribute *attribute, struct cursor *ret)
{
	Dwarf_Block block;
	if (dwarf_formblock(attribute, &block) != 0)
		return false;
	*ret = cursor_of(block.data, block.length);
	return true;
}

/* Reads item `index` of an array of numbers. */
static uint64_t read_item(struct reader *array, uint64_t index, size_t item_bytes)
{
	array->has_failed |= index > array->input.left;
	read_part(array, index * item_bytes);
	return read_fixed(array, item_bytes);
}

bool location_list_open(const struct location_unit *unit, const Dwarf_Attribute *attribute, struct location_list *ret)
{
	Dwarf_Word offset;
	if (!read_offset(unit, *attribute, &offset))
		return false;
	struct reader lists = { debug_info_location_lists(unit->info, unit->unit, unit->version) };
	if (attribute->form == DW_FORM_loclistx) {
		read_part(&lists, unit->lists_base);
		struct reader offsets = lists;
		offset = read_item(&offsets, offset, unit->offset_bytes);
		lists.has_failed = offsets.has_failed;
	}
	read_part(&lists, offset);
	*ret = (struct location_list){ unit, lists, unit->base_address };
	return !lists.has_failed;
}

static uint64_t read_address(struct location_list *list)
{
	return read_fixed(&list->reader, list->unit->address_bytes);
}

static uint64_t read_indexed_address(struct location_list *list)
{
	struct reader addresses = { list->unit->addresses };
	uint64_t address = read_item(&addresses, read_unsigned(&list->reader), list->unit->address_bytes);
	list->reader.has_failed |= addresses.has_failed;
	return address;
}

/* An entry of .debug_loc is a pair of addresses. Returns false for the pair that ends a list. */
static bool read_pair(struct location_list *list, struct location_entry *entry)
{
	uint64_t start = read_address(list);
	uint64_t end = read_address(list);
	if (start == (list->unit->address_bytes == 8 ? UINT64_MAX : UINT32_MAX)) {
		list->base_address = end;
		return true;
	}
	if (start == 0 && end == 0)
		return false;
	entry->start = list->base_address + start;
	entry->end = list->base_address + end;
	entry->expression = read_part(&list->reader, read_fixed(&list->reader, 2)).input;
	return true;
}

/* Split DWARF 4 has the first kinds of DWARF 5, with numbers of a fixed size. */
static uint64_t read_number(struct location_list *list, size_t old_bytes)
{
	return list->unit->version >= 5 ? read_unsigned(&list->reader) : read_fixed(&list->reader, old_bytes);
}

/* Reads an entry that starts with its kind. Returns false for one that ends the list, or is unknown. */
static bool read_tagged(struct location_list *list, struct location_entry *entry)
{
	switch (read_fixed(&list->reader, 1)) {
	case DW_LLE_base_addressx:
		list->base_address = read_indexed_address(list);
		return true;
	case DW_LLE_base_address:
		list->base_address = read_address(list);
		return true;
	case DW_LLE_startx_endx:
		entry->start = read_indexed_address(list);
		entry->end = read_indexed_address(list);
		break;
	case DW_LLE_startx_length:
		entry->start = read_indexed_address(list);
		entry->end = entry->start + read_number(list, 4);
		break;
	case DW_LLE_offset_pair:
		entry->start = list->base_address + read_number(list, 4);
		entry->end = list->base_address + read_number(list, 4);
		break;
	case DW_LLE_start_end:
		entry->start = read_address(list);
		entry->end = read_address(list);
		break;
	case DW_LLE_start_length:
		entry->start = read_address(list);
		entry->end = entry->start + read_unsigned(&list->reader);
		break;
	case DW_LLE_default_location:
		break;
	default:
		return false;
	}
	entry->expression = read_part(&list->reader, read_number(list, 2)).input;
	return true;
}

bool location_list_next(struct location_list *list, struct location_entry *ret)
{
	*ret = (struct location_entry){ 0 };
	bool is_tagged = list->unit->version >= 5 || list->unit->unit->split;
	bool has_entry = is_tagged ? read_tagged(list, ret) : read_pair(list, ret);
	return has_entry && !list->reader.has_failed;
}
