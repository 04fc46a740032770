#include "elf/lines/split_dwarf.h"

#include <dwarf.h>

#include "elf/lines/die.h"
#include "elf/lines/dwarf_package.h"

struct split_unit {
	/* From the skeleton. */
	uint64_t id, addr_base, ranges_base;
	Dwarf_Addr low_pc;

	enum dwarf_fault_kind fault;
	char *fault_path;
	struct split_file dwo; /* empty if the unit is in a package */
	struct dwarf_view view;
	struct cursor rnglists, loc, loclists;
	Dwarf_Die root;
	Dwarf_Half version;
	uint8_t offset_bytes;
};

static void split_file_clear(struct split_file *file)
{
	dwarf_sections_clear(&file->sections);
	elf_file_free(take_ptr(file->file));
	free(take_ptr(file->path));
}

void split_program_clear(struct split_program *program)
{
	vec_foreach(package, &program->packages)
		split_file_clear(package);
	vec_free(&program->packages);
}

bool split_dwarf_is_skeleton(Dwarf_Die *unit)
{
	return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

static void set_fault(struct split_unit *unit, enum dwarf_fault_kind fault, const char *path)
{
	unit->fault = fault;
	free(unit->fault_path);
	unit->fault_path = xstrdup(path);
}

static struct cursor from_offset(struct cursor section, uint64_t offset)
{
	return cursor_skip(&section, offset) == 0 ? section : cursor_of(NULL, 0);
}

/* Looks for the unit in a .dwo or .dwp file. libdw has no call that links a unit to its skeleton, so the unit's view
 * includes the skeleton's sections, from the offsets at which the unit's indexes start. */
static bool find_in_file(struct split_unit *unit, const struct split_program *program, const struct split_file *file)
{
	struct cursor bytes[DEBUG_SECTION_COUNT];
	memcpy(bytes, file->sections.bytes, sizeof(bytes));
	if (bytes[DEBUG_CU_INDEX].left > 0 && dwarf_package_select(bytes, unit->id) < 0)
		return false;
	bytes[DEBUG_ADDR] = from_offset(program->sections->bytes[DEBUG_ADDR], unit->addr_base);
	bytes[DEBUG_RANGES] = from_offset(program->sections->bytes[DEBUG_RANGES], unit->ranges_base);
	if (dwarf_view_open(program->file, bytes, &unit->view) < 0)
		return false;
	unit->rnglists = bytes[DEBUG_RNGLISTS];
	unit->loc = bytes[DEBUG_LOC];
	unit->loclists = bytes[DEBUG_LOCLISTS];
	for (Dwarf_CU *at = NULL; dwarf_get_units(unit->view.dwarf, at, &at, NULL, NULL, &unit->root, NULL) == 0;) {
		uint64_t id;
		uint8_t type;
		if (dwarf_cu_info(at, &unit->version, &type, NULL, NULL, &id, NULL, &unit->offset_bytes) != 0)
			break;
		/* libdw takes a DWARF 4 unit without children for a skeleton. */
		if (id == unit->id && (type == DW_UT_split_compile || unit->version < 5)) {
			unit->fault = DWARF_OK;
			return true;
		}
	}
	dwarf_view_close(&unit->view);
	return false;
}

/* Returns -ENOENT if there is no such file. One that is damaged is given without sections. */
static int load_file(const struct split_program *program, const struct debug_search *search, size_t root,
		     const char *path, struct split_file *ret)
{
	_cleanup_close_ int fd = search->open(search->root_fds[root], path);
	if (fd < 0)
		return -ENOENT;
	*ret = (struct split_file){ xstrdup(path) };
	if (elf_file_open(fd, &ret->file) < 0)
		return -EBADMSG;
	return dwarf_sections_load(ret->file, true, program->room_bytes, &ret->sections);
}

static void seek_packages(struct split_program *program, const struct debug_search *search)
{
	_cleanup_free_ char *name = xasprintf("%s.dwp", base_name(search->path));
	program->has_sought_packages = true;
	for (size_t place = 0; place < DEBUG_PLACE_COUNT; place++) {
		_cleanup_free_ char *path = debug_file_place(search, place, name);
		for (size_t root = 0; root < ARRAY_SIZE(search->root_fds); root++) {
			struct split_file package;
			int r = load_file(program, search, root, path, &package);
			if (r == -ENOENT)
				continue;
			package.is_too_large = r == -EFBIG;
			vec_add(&program->packages, package);
			break;
		}
	}
}

static bool try_dwo(struct split_unit *unit, const struct split_program *program, const struct debug_search *search,
		    const char *path)
{
	for (size_t root = 0; root < ARRAY_SIZE(search->root_fds); root++) {
		size_t room_bytes = *program->room_bytes;
		int r = load_file(program, search, root, path, &unit->dwo);
		if (r == 0 && find_in_file(unit, program, &unit->dwo))
			return true;
		if (r != -ENOENT)
			set_fault(unit, r == -EFBIG ? DWARF_TOO_LARGE : DWARF_SPLIT_MISMATCH, path);
		split_file_clear(&unit->dwo);
		*program->room_bytes = room_bytes;
	}
	return false;
}

/* Tries the packages, the place where the compiler wrote the .dwo file, and then the program's directory. */
static void seek_unit(struct split_unit *unit, struct split_program *program, const struct debug_search *search,
		      const char *written_path, const char *name)
{
	if (!program->has_sought_packages)
		seek_packages(program, search);
	vec_foreach(package, &program->packages) {
		if (find_in_file(unit, program, package))
			return;
		set_fault(unit, package->is_too_large ? DWARF_TOO_LARGE : DWARF_SPLIT_MISMATCH, package->path);
	}
	const char *names[] = { written_path, name, base_name(name) };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		_cleanup_free_ char *path = debug_file_place(search, 0, names[i]);
		if (try_dwo(unit, program, search, path))
			return;
	}
}

struct split_unit *split_unit_open(struct split_program *program, Dwarf_Die *skeleton,
				   const struct debug_search *search)
{
	struct split_unit *unit = xcalloc(1, sizeof(*unit));
	const char *name = die_string(skeleton, DW_AT_dwo_name), *directory = die_string(skeleton, DW_AT_comp_dir);
	if (!name)
		name = die_string(skeleton, DW_AT_GNU_dwo_name);
	if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &unit->id, NULL, NULL) != 0) {
		unit->fault = DWARF_DAMAGED;
		return unit;
	}
	unit->addr_base = die_number(skeleton, DW_AT_addr_base, die_number(skeleton, DW_AT_GNU_addr_base, 0));
	unit->ranges_base = die_number(skeleton, DW_AT_GNU_ranges_base, 0);
	dwarf_lowpc(skeleton, &unit->low_pc);

	_cleanup_free_ char *path = directory && name[0] != '/' ? xasprintf("%s/%s", directory, name) : xstrdup(name);
	set_fault(unit, DWARF_SPLIT_MISSING, path);
	if (search)
		seek_unit(unit, program, search, path, name);
	return unit;
}

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_view_close(&unit->view);
	split_file_clear(&unit->dwo);
	free(unit->fault_path);
	free(unit);
}

struct dwarf_fault split_unit_root(const struct split_unit *unit, Dwarf_Die *ret)
{
	if (unit->fault == DWARF_OK)
		*ret = unit->root;
	return (struct dwarf_fault){ unit->fault, unit->fault_path };
}

struct cursor split_unit_location_lists(const struct split_unit *unit)
{
	return unit->version >= 5 ? unit->loclists : unit->loc;
}

/* The offset in .debug_rnglists.dwo of the list that a DW_AT_ranges names, or -1. */
static ptrdiff_t rnglist_offset(const struct split_unit *unit, Dwarf_Attribute *attribute)
{
	size_t header_bytes = unit->offset_bytes == 8 ? 20 : 12;
	Dwarf_Word value;
	if (dwarf_formudata(attribute, &value) != 0 || value > unit->rnglists.left)
		return -1;
	if (attribute->form != DW_FORM_rnglistx)
		return value >= header_bytes ? (ptrdiff_t)value : -1;
	uint32_t offset; /* in 64-bit DWARF, its low half */
	if (cursor_peek(unit->rnglists, header_bytes + value * unit->offset_bytes, &offset) < 0)
		return -1;
	return (ptrdiff_t)(header_bytes + offset);
}

/* A range list starts out relative to the skeleton's low pc, which libdw takes to be 0. In DWARF 4 all entries are
 * relative, so it is added afterwards. DWARF 5 also has absolute entries, so there libdw is made to "continue" at the
 * start of the list, with the right base. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t next, Dwarf_Addr *base,
			    Dwarf_Addr *ret_start, Dwarf_Addr *ret_end)
{
	Dwarf_Attribute attribute;
	if (next == 0 && unit->version >= 5 && dwarf_attr(die, DW_AT_ranges, &attribute)) {
		*base = unit->low_pc;
		next = rnglist_offset(unit, &attribute);
		if (next < 0)
			return -1;
	}
	next = dwarf_ranges(die, next, base, ret_start, ret_end);
	bool is_from_list = next > 1;
	if (is_from_list && unit->version < 5 && *base == 0) {
		*ret_start += unit->low_pc;
		*ret_end += unit->low_pc;
	}
	return next;
}
