#include "daemon/resolver/runtimes/hotspot/explain/constant_pool.h"

#include "daemon/resolver/runtimes/constant_text.h"
#include "daemon/resolver/runtimes/hotspot/metadata/java_method.h"
#include "daemon/resolver/runtimes/hotspot/objects.h"

/* From the JVM specification, 4.4, but for the two from 100 on, which are HotSpot's own. */
enum tag {
	TAG_UTF8 = 1,
	TAG_INTEGER = 3,
	TAG_FLOAT,
	TAG_LONG,
	TAG_DOUBLE,
	TAG_CLASS,
	TAG_STRING,
	TAG_FIELDREF,
	TAG_METHODREF,
	TAG_INTERFACE_METHODREF,
	TAG_NAME_AND_TYPE,
	TAG_DYNAMIC = 17,
	TAG_INVOKE_DYNAMIC,
	TAG_UNRESOLVED_CLASS = 100,
	TAG_UNRESOLVED_CLASS_IN_ERROR = 103,
};

/* A table of the cache. It starts with its length, as every Array does. */
struct table_layout {
	struct vm_field array; /* if it is missing, the rows follow the ConstantPoolCache itself */
	uint64_t first_row, row_bytes;
	struct vm_field index; /* in a row; only its low 16 bits count */
	bool is_in_pool;       /* `array` is a field of the ConstantPool, and not of its cache */
};

struct pool_layout {
	struct vm_field tags, first_tag, cache, resolved_klasses, first_klass;
	struct table_layout tables[POOL_TABLE_COUNT];
};

static struct vm_field require(struct vm *vm, const char *names)
{
	struct vm_field field = vm_structs_field(vm->tables, names);
	if (field.width == 0)
		vm_warn_lacking(vm, "the operands of bytecodes", names);
	return field;
}

/* JDK 21 gives call sites an array of their own, and JDK 22 fields and methods. Before that they are all
 * ConstantPoolCacheEntries. */
static struct table_layout find_table(struct vm *vm, unsigned first_jdk, const char *array, const char *type)
{
	if (vm->layout.major_version < first_jdk)
		return (struct table_layout){ .first_row = vm_structs_size(vm->tables, "ConstantPoolCache"),
					      .row_bytes = vm_structs_size(vm->tables, "ConstantPoolCacheEntry"),
					      .index = require(vm, "ConstantPoolCacheEntry::_indices") };
	_cleanup_free_ char *data = xasprintf("Array<%s>::_data Array<%s>::_data[0]", type, type);
	_cleanup_free_ char *index = xasprintf("%s::_cpool_index", type);
	struct table_layout table = { require(vm, array), require(vm, data).place, vm_structs_size(vm->tables, type),
				      require(vm, index) };
	return table.array.width ? table : (struct table_layout){ 0 };
}

static struct table_layout find_reference_map(struct vm *vm)
{
	struct table_layout table = { require(vm, "ConstantPoolCache::_reference_map ConstantPool::_reference_map"),
				      require(vm, "Array<u2>::_data").place,
				      sizeof(uint16_t),
				      { .width = sizeof(uint16_t) },
				      vm_structs_field(vm->tables, "ConstantPool::_reference_map").width != 0 };
	return table.array.width ? table : (struct table_layout){ 0 };
}

static void *find_layout(struct vm *vm)
{
	struct pool_layout layout = {
		.tags = require(vm, "ConstantPool::_tags"),
		.first_tag = require(vm, "Array<u1>::_data"),
		.cache = require(vm, "ConstantPool::_cache"),
		.resolved_klasses = vm_structs_field(vm->tables, "ConstantPool::_resolved_klasses"),
		.first_klass = vm_structs_field(vm->tables, "Array<Klass*>::_data Array<Klass*>::_data[0]"),
		.tables = {
			find_table(vm, 22, "ConstantPoolCache::_resolved_field_entries", "ResolvedFieldEntry"),
			find_table(vm, 22, "ConstantPoolCache::_resolved_method_entries", "ResolvedMethodEntry"),
			find_table(vm, 21, "ConstantPoolCache::_resolved_indy_entries", "ResolvedIndyEntry"),
			find_reference_map(vm),
		},
	};
	return xcopy(&layout, sizeof(layout));
}

static const struct pool_layout *layout_of(struct vm *vm)
{
	return vm_part(vm, VM_PART_CONSTANT_POOLS, find_layout, free);
}

uint64_t constant_pool_of(struct vm *vm, uint64_t method)
{
	return vm_read(vm, vm->layout.const_method.constants, vm_read(vm, vm->layout.method.const_method, method));
}

uint32_t constant_pool_index(struct vm *vm, uint64_t pool, enum pool_table table, uint32_t row)
{
	const struct pool_layout *layout = layout_of(vm);
	const struct table_layout *rows = &layout->tables[table];
	uint64_t owner = rows->is_in_pool ? pool : vm_read(vm, layout->cache, pool);
	uint64_t array = rows->array.width ? vm_read(vm, rows->array, owner) : owner;
	uint64_t length = vm_read(vm, (struct vm_field){ .width = sizeof(uint32_t) }, array);
	if (rows->first_row == 0 || rows->row_bytes == 0 || row >= length)
		return 0;
	return (uint16_t)vm_read(vm, rows->index, array + rows->first_row + row * rows->row_bytes);
}

/* Gives an entry's tag, or 0 if there is no such entry. */
static enum tag read_entry(struct vm *vm, uint64_t pool, uint32_t index, uint64_t *ret_slot)
{
	const struct pool_layout *layout = layout_of(vm);
	*ret_slot = 0;
	if (index == 0 || index >= vm_read(vm, vm->layout.constant_pool.length, pool) || !layout->first_tag.width)
		return 0;
	*ret_slot = vm_read_word(vm->process, pool + vm->layout.constant_pool.bytes + index * sizeof(uint64_t));
	return (uint8_t)vm_read(vm, layout->first_tag, vm_read(vm, layout->tags, pool) + index);
}

static char *read_utf8(struct vm *vm, uint64_t pool, uint32_t index)
{
	uint64_t slot;
	return read_entry(vm, pool, index, &slot) == TAG_UTF8 ? java_pool_symbol(vm, pool, index) : NULL;
}

/* A reference has the index of its NameAndType in its upper half, and that has the index of the name in its lower. */
char *constant_pool_member(struct vm *vm, uint64_t pool, uint32_t index)
{
	uint64_t slot;
	enum tag tag = read_entry(vm, pool, index, &slot);
	bool is_reference = tag >= TAG_FIELDREF && tag <= TAG_INTERFACE_METHODREF;
	if (!is_reference && tag != TAG_DYNAMIC && tag != TAG_INVOKE_DYNAMIC)
		return NULL;
	if (read_entry(vm, pool, (uint16_t)(slot >> 16), &slot) != TAG_NAME_AND_TYPE)
		return NULL;
	return read_utf8(vm, pool, (uint16_t)slot);
}

/* An array class that is not resolved yet is left unnamed. */
static char *name_unresolved_class(char *symbol)
{
	_cleanup_free_ char *name = symbol;
	if (!name || name[0] == '[')
		return NULL;
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	return take_ptr(name);
}

/* In JDK 8 the slot points to the Klass, or with its low bit set to the name. Later it holds two indices: of the name,
 * and of the Klass among the resolved ones. The Klass is preferred, since a hidden class has a name of its own. */
char *constant_pool_class(struct vm *vm, uint64_t pool, uint32_t index)
{
	const struct pool_layout *layout = layout_of(vm);
	uint64_t slot;
	enum tag tag = read_entry(vm, pool, index, &slot);
	if (tag != TAG_CLASS && tag != TAG_UNRESOLVED_CLASS && tag != TAG_UNRESOLVED_CLASS_IN_ERROR)
		return NULL;
	if (vm->layout.major_version == 8)
		return slot & 1 ? name_unresolved_class(java_symbol_read(vm, slot - 1)) : klass_name(vm, slot);
	if (tag != TAG_CLASS || !layout->resolved_klasses.width || !layout->first_klass.width)
		return name_unresolved_class(read_utf8(vm, pool, (uint16_t)(slot >> 16)));
	uint64_t klasses = vm_read(vm, layout->resolved_klasses, pool) + layout->first_klass.place;
	return klass_name(vm, vm_read_word(vm->process, klasses + (uint16_t)slot * sizeof(uint64_t)));
}

/* Up to JDK 16, a class that the JVM generates for a method handle has objects in place of some strings. Their slots
 * have the low bit set, or no Symbol. */
static char *read_string(struct vm *vm, uint64_t slot)
{
	return slot && !(slot & 1) ? java_symbol_read(vm, slot) : NULL;
}

char *constant_pool_literal(struct vm *vm, uint64_t pool, uint32_t index)
{
	uint64_t slot;
	_cleanup_free_ char *text = NULL;
	switch (read_entry(vm, pool, index, &slot)) {
	case TAG_INTEGER:
		return xasprintf("%" PRId32, (int32_t)slot);
	case TAG_LONG:
		return xasprintf("%" PRId64, (int64_t)slot);
	case TAG_FLOAT:
		return constant_text_of_number(cursor_of(&slot, sizeof(float)),
					       (struct lanes){ ELEMENT_FLOAT, sizeof(float) });
	case TAG_DOUBLE:
		return constant_text_of_number(cursor_of(&slot, sizeof(double)),
					       (struct lanes){ ELEMENT_FLOAT, sizeof(double) });
	case TAG_STRING:
		text = read_string(vm, slot);
		return text ? constant_text_of_string(cursor_of_text(text)) : NULL;
	case TAG_DYNAMIC:
		return constant_pool_member(vm, pool, index);
	default:
		text = constant_pool_class(vm, pool, index);
		return text ? xasprintf("%s.class", text) : NULL;
	}
}

void constant_pool_add_strings(struct vm *vm, uint64_t pool, size_t *budget, struct map *set)
{
	uint64_t length = vm_read(vm, vm->layout.constant_pool.length, pool), slot;
	for (uint32_t index = 1; index < length && *budget != 0; index++, --*budget) {
		if (read_entry(vm, pool, index, &slot) != TAG_STRING)
			continue;
		_cleanup_free_ char *text = read_string(vm, slot);
		if (text)
			map_put(set, hash_bytes(text, strlen(text)), strlen(text), 1);
	}
}
