#include "daemon/resolver/runtimes/hotspot/vm_structs.h"

#define MAX_TABLE_ENTRIES 16384
#define NAME_BYTES 160

/* The kinds of entry in the index. */
enum {
	FIELDS,    /* "Type::field" to an index into `fields` */
	SIZES,     /* a type's name to its size << 1 | is_signed */
	FLAGS,     /* a -XX flag's name to the address of its value */
	CONSTANTS, /* a constant's name to an index into `constants` */
};

struct vm_structs {
	const struct process *process;
	uint64_t exported[VM_SYMBOL_COUNT]; /* the value of each variable in enum vm_symbol */
	struct map entries;                 /* the index, keyed by the kind of entry and the hash of its name */
	VEC(struct vm_field) fields;
	u64_vec constants;
};

void vm_symbols_find(const struct elf_file *libjvm, uint64_t bias, uint64_t ret[VM_SYMBOL_COUNT])
{
	static const char *const names[VM_SYMBOL_COUNT] = {
		[VM_STRUCTS] = "gHotSpotVMStructs",
		[VM_STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
		[VM_STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
		[VM_STRUCT_FIELD] = "gHotSpotVMStructEntryFieldNameOffset",
		[VM_STRUCT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
		[VM_STRUCT_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
		[VM_STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
		[VM_STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
		[VM_TYPES] = "gHotSpotVMTypes",
		[VM_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
		[VM_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
		[VM_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
		[VM_TYPE_IS_UNSIGNED] = "gHotSpotVMTypeEntryIsUnsignedOffset",
		[VM_INTS] = "gHotSpotVMIntConstants",
		[VM_INT_STRIDE] = "gHotSpotVMIntConstantEntryArrayStride",
		[VM_INT_NAME] = "gHotSpotVMIntConstantEntryNameOffset",
		[VM_INT_VALUE] = "gHotSpotVMIntConstantEntryValueOffset",
		[VM_LONGS] = "gHotSpotVMLongConstants",
		[VM_LONG_STRIDE] = "gHotSpotVMLongConstantEntryArrayStride",
		[VM_LONG_NAME] = "gHotSpotVMLongConstantEntryNameOffset",
		[VM_LONG_VALUE] = "gHotSpotVMLongConstantEntryValueOffset",
		[VM_STUB_LIST] = "_ZN12StubCodeDesc5_listE",
		[VM_VTABLE_STUBS] = "_ZN11VtableStubs6_tableE",
		[VM_SWEEP_COUNT] = "_ZN14NMethodSweeper11_traversalsE",
		[VM_ENDED_SWEEPS] = "_ZN14NMethodSweeper28_total_nof_code_cache_sweepsE",
		[VM_GC_EPOCH] = "_ZN9CodeCache9_gc_epochE",
		[VM_HAS_REDEFINED] = "_ZN11JvmtiExport22_has_redefined_a_classE",
		[VM_REDEFINITION_COUNT] = "_ZN11JvmtiExport19_redefinition_countE",
	};
	memset(ret, 0, VM_SYMBOL_COUNT * sizeof(*ret));
	symbols_find_by_name(libjvm, names, VM_SYMBOL_COUNT, ret);
	for (size_t i = 0; i < VM_SYMBOL_COUNT; i++)
		ret[i] += ret[i] ? bias : 0;
}

static uint64_t word(const struct vm_structs *tables, uint64_t address)
{
	return vm_read_word(tables->process, address);
}

static uint64_t exported(const struct vm_structs *tables, enum vm_symbol symbol)
{
	return tables->exported[symbol];
}

/* Reads a member of a VMStructEntry or VMTypeEntry. libjvm.so exports each member's offset as a variable. */
static uint64_t member(struct vm_structs *tables, uint64_t entry, enum vm_symbol offset)
{
	return word(tables, entry + exported(tables, offset));
}

static bool read_name(const struct vm_structs *tables, uint64_t address, char name[static NAME_BYTES])
{
	return vm_read_text(tables->process, address, name, NAME_BYTES);
}

/* The index stores each value plus one, because map_get() returns 0 for a missing key. */
static void put(struct vm_structs *tables, int kind, const char *name, uint64_t value)
{
	map_put(&tables->entries, (uint64_t)kind, hash_bytes(name, strlen(name)), value + 1);
}

static bool get(const struct vm_structs *tables, int kind, struct cursor name, uint64_t *ret)
{
	uint64_t found = map_get(&tables->entries, (uint64_t)kind, hash_bytes(name.at, name.left));
	*ret = found - 1;
	return found;
}

static void read_types(struct vm_structs *tables)
{
	char name[NAME_BYTES];
	uint64_t entry = exported(tables, VM_TYPES);
	for (int i = 0; i < MAX_TABLE_ENTRIES && read_name(tables, member(tables, entry, VM_TYPE_NAME), name); i++) {
		put(tables, SIZES, name,
		    (uint64_t)(uint32_t)member(tables, entry, VM_TYPE_SIZE) << 1 |
			    !(uint32_t)member(tables, entry, VM_TYPE_IS_UNSIGNED));
		entry += exported(tables, VM_TYPE_STRIDE);
	}
}

/* A field is as wide as its declared type. Pointers, and types that are unknown or larger, are read as one word. */
static struct vm_field describe_field(struct vm_structs *tables, uint64_t entry)
{
	bool is_static = (uint32_t)member(tables, entry, VM_STRUCT_IS_STATIC);
	struct vm_field field = { member(tables, entry, is_static ? VM_STRUCT_ADDRESS : VM_STRUCT_OFFSET),
				  sizeof(uint64_t), false };
	char type[NAME_BYTES];
	uint64_t size;
	if (!read_name(tables, member(tables, entry, VM_STRUCT_FIELD_TYPE), type) || ends_with(type, "*"))
		return field;
	if (!get(tables, SIZES, cursor_of_text(type), &size))
		return field;
	if (size >> 1 > 0 && size >> 1 < sizeof(uint64_t)) {
		field.width = (uint8_t)(size >> 1);
		field.is_signed = size & 1;
	}
	return field;
}

static void read_fields(struct vm_structs *tables)
{
	char type[NAME_BYTES], field[NAME_BYTES], name[2 * NAME_BYTES + 8];
	uint64_t entry = exported(tables, VM_STRUCTS);
	for (int i = 0; i < MAX_TABLE_ENTRIES && read_name(tables, member(tables, entry, VM_STRUCT_TYPE), type); i++) {
		read_name(tables, member(tables, entry, VM_STRUCT_FIELD), field);
		const char *suffix = strstr(field, "_klass_knum");
		const char *class = suffix ? memrchr(field, ':', (size_t)(suffix - field)) : NULL;
		if (class)
			snprintf(name, sizeof(name), "class::%.*s", (int)(suffix - class - 1), class + 1);
		else
			snprintf(name, sizeof(name), "%s::%s", type, field);
		put(tables, FIELDS, name, tables->fields.count);
		vec_add(&tables->fields, describe_field(tables, entry));
		entry += exported(tables, VM_STRUCT_STRIDE);
	}
}

static void read_flags(struct vm_structs *tables)
{
	uint64_t entry = word(tables, vm_structs_field(tables, "JVMFlag::flags Flag::flags").place);
	uint64_t count = word(tables, vm_structs_field(tables, "JVMFlag::numFlags Flag::numFlags").place);
	uint64_t name_offset = vm_structs_field(tables, "JVMFlag::_name Flag::_name").place;
	uint64_t value_offset = vm_structs_field(tables, "JVMFlag::_addr Flag::_addr").place;
	uint64_t size = vm_structs_size(tables, "JVMFlag Flag");
	char name[NAME_BYTES];
	for (uint64_t i = 0; i < MIN(count, MAX_TABLE_ENTRIES); i++, entry += size)
		if (read_name(tables, word(tables, entry + name_offset), name))
			put(tables, FLAGS, name, word(tables, entry + value_offset));
}

/* `table` is VM_INTS or VM_LONGS. In enum vm_symbol, the stride and the offsets of the name and the value follow it. */
static void read_constants(struct vm_structs *tables, enum vm_symbol table)
{
	char name[NAME_BYTES];
	uint64_t entry = exported(tables, table);
	for (int i = 0; i < MAX_TABLE_ENTRIES && read_name(tables, member(tables, entry, table + 2), name); i++) {
		uint64_t value = member(tables, entry, table + 3);
		put(tables, CONSTANTS, name, tables->constants.count);
		vec_add(&tables->constants, table == VM_INTS ? (uint64_t)(int32_t)value : value);
		entry += exported(tables, table + 1);
	}
}

struct vm_structs *vm_structs_read(const struct process *process, const uint64_t symbols[VM_SYMBOL_COUNT])
{
	struct vm_structs *tables = xcopy(&(struct vm_structs){ .process = process }, sizeof(*tables));
	for (size_t i = 0; i < VM_SYMBOL_COUNT; i++)
		tables->exported[i] = word(tables, symbols[i]);
	read_types(tables);
	read_fields(tables);
	read_flags(tables);
	read_constants(tables, VM_INTS);
	read_constants(tables, VM_LONGS);
	return tables;
}

void vm_structs_free(struct vm_structs *tables)
{
	if (!tables)
		return;

	map_clear(&tables->entries);
	vec_free(&tables->fields);
	vec_free(&tables->constants);
	free(tables);
}

static bool get_first(const struct vm_structs *tables, int kind, const char *names, uint64_t *ret)
{
	struct cursor list = cursor_of_text(names), name;
	while (cursor_field(&list, ' ', &name))
		if (get(tables, kind, name, ret))
			return true;
	return false;
}

struct vm_field vm_structs_field(const struct vm_structs *tables, const char *names)
{
	uint64_t index;
	return get_first(tables, FIELDS, names, &index) ? tables->fields.items[index] : (struct vm_field){ 0 };
}

uint64_t vm_structs_size(const struct vm_structs *tables, const char *names)
{
	uint64_t size;
	return get_first(tables, SIZES, names, &size) ? size >> 1 : 0;
}

int64_t vm_structs_constant(const struct vm_structs *tables, const char *names, int64_t fallback)
{
	uint64_t index;
	return get_first(tables, CONSTANTS, names, &index) ? (int64_t)tables->constants.items[index] : fallback;
}

uint64_t vm_structs_flag_address(const struct vm_structs *tables, const char *name)
{
	uint64_t address;
	return get_first(tables, FLAGS, name, &address) ? address : 0;
}

bool vm_structs_flag(const struct vm_structs *tables, const char *name, bool fallback)
{
	uint64_t address = vm_structs_flag_address(tables, name);
	return address ? (uint8_t)word(tables, address) : fallback;
}

uint64_t vm_field_get(struct vm_field field, struct cursor copy)
{
	uint64_t value = 0;
	if (field.width == 0 || cursor_skip(&copy, field.place) < 0)
		return 0;
	/* A copy of a constant size is one load, where any other is a call. */
	if (cursor_peek(copy, 0, &value) == 0)
		value &= UINT64_MAX >> 8 * (sizeof(value) - field.width);
	else if (cursor_copy(&copy, &value, field.width) < 0)
		return 0;
	uint64_t sign = field.is_signed ? 1ULL << (8 * field.width - 1) : 0;
	return (value ^ sign) - sign;
}

uint64_t vm_field_read(const struct process *process, struct vm_field field, uint64_t address)
{
	uint64_t copy = 0;
	if (field.width == 0 || process_read(process, address + field.place, &copy, field.width) < 0)
		return 0;
	field.place = 0;
	return vm_field_get(field, cursor_of(&copy, sizeof(copy)));
}

bool vm_read_text(const struct process *process, uint64_t address, char *buffer, size_t size)
{
	/* The cache of reads cannot serve one that crosses the end of its page, and few texts do. */
	size_t near = MIN(size - 1, READ_CACHE_PAGE_BYTES - address % READ_CACHE_PAGE_BYTES);
	size_t got = process_read_some(process, address, buffer, near);
	if (got == near && got < size - 1 && !memchr(buffer, '\0', got))
		got += process_read_some(process, address + got, buffer + got, size - 1 - got);
	buffer[got] = '\0';
	return buffer[0];
}
