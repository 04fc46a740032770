#include "daemon/resolver/runtimes/hotspot/explain/constants.h"

#include "daemon/resolver/runtimes/constant_text.h"
#include "daemon/resolver/runtimes/hotspot/explain/constant_pool.h"
#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"
#include "daemon/resolver/runtimes/hotspot/objects.h"
#include "daemon/resolver/runtimes/operand_notes.h"

/* How many entries of constant pools are searched for an nmethod's strings. Past this, a String is named by its class.
 */
#define MAX_SEARCHED_ENTRIES 20000
#define JVMCI_LEVEL 4

struct constant_fields {
	struct vm_field super_check_offset, secondary_super_cache; /* of a Klass */
	struct vm_field method_data, profiled_method;              /* lead from a Method to its MethodData, and back */
	struct vm_field mirrored_klass_offset, is_gc_active;
	bool has_jvmci;
};

/* A pointer as the code has it. */
struct constant {
	uint64_t bits;
	bool is_narrow;
	bool is_loaded; /* it is in the constant section, and not in the instruction */
	int64_t offset; /* at which its relocation would be */
};

/* The string literals of the classes that an nmethod was compiled from, read when first needed. */
struct literals {
	bool are_read;
	struct map set;
};

/* The context of read_number(). */
struct constant_section {
	struct hot_nmethod *nmethod;
	const struct relocations *relocations;
};

static struct vm_field require(struct vm *vm, const char *names)
{
	struct vm_field field = vm_structs_field(vm->tables, names);
	if (field.width == 0)
		vm_warn_lacking(vm, "the names of some constants in compiled code", names);
	return field;
}

static void *find_fields(struct vm *vm)
{
	struct constant_fields fields = {
		.super_check_offset = require(vm, "Klass::_super_check_offset"),
		.secondary_super_cache = require(vm, "Klass::_secondary_super_cache"),
		.method_data = require(vm, "Method::_method_data"),
		.profiled_method = require(vm, "MethodData::_method"),
		.mirrored_klass_offset = require(vm, "java_lang_Class::_klass_offset"),
		.is_gc_active = require(vm, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active"),
		.has_jvmci = vm_structs_flag(vm->tables, "EnableJVMCI", false) ||
			     vm_structs_flag(vm->tables, "UseJVMCICompiler", false),
	};
	return xcopy(&fields, sizeof(fields));
}

static const struct constant_fields *fields_of(struct vm *vm)
{
	return vm_part(vm, VM_PART_CONSTANTS, find_fields, free);
}

/* Metadata does not say what it is. But a Klass says where a subtype check finds it in a subclass: in the display of
 * primary supers, where its own display has it too, or else in the cache of secondary ones. */
static bool is_klass(struct vm *vm, uint64_t address)
{
	const struct constant_fields *fields = fields_of(vm);
	uint64_t offset = address ? vm_read(vm, fields->super_check_offset, address) : 0;
	if (offset == 0 || offset > KIB)
		return false;
	return offset == fields->secondary_super_cache.place || vm_read_word(vm->process, address + offset) == address;
}

static bool read_from_section(const struct hot_nmethod *nmethod, const struct relocations *relocations,
			      uint64_t address, void *buffer, size_t size)
{
	struct span section = relocations->constants;
	if (address < section.begin || address >= section.end || size > section.end - address)
		return false;
	return process_read(nmethod->vm->process, address, buffer, size) == 0;
}

/* Finds an instruction's immediate, or the word that it reads from the constant section. */
static bool find_constant(const struct hot_nmethod *nmethod, const struct relocations *relocations,
			  const struct operands *operands, uint32_t offset, struct constant *ret)
{
	for (const struct operand *operand = operands->items; operand < operands->items + operands->count; operand++) {
		if (operand->kind == OPERAND_IMMEDIATE) {
			*ret = (struct constant){ operand->immediate, operands->items[0].bytes == sizeof(uint32_t),
						  false, offset };
			return true;
		}
		bool is_word = operand->bytes == sizeof(uint32_t) || operand->bytes == sizeof(uint64_t);
		if (operand->kind != OPERAND_MEMORY || !operand->memory.is_pc_relative || !is_word)
			continue;
		uint64_t address = (uint64_t)operand->memory.displacement;
		*ret = (struct constant){ 0, operand->bytes == sizeof(uint32_t), true,
					  (int64_t)(address - nmethod->code->address) };
		return read_from_section(nmethod, relocations, address, &ret->bits, operand->bytes);
	}
	return false;
}

/* A JVMCI compiler's metadata has no relocations, so only the table confirms it. */
static bool may_lack_relocations(const struct hot_nmethod *nmethod)
{
	return nmethod->blob->comp_level == JVMCI_LEVEL && fields_of(nmethod->vm)->has_jvmci;
}

/* The address of the metadata that a constant is confirmed to be, or 0. */
static uint64_t confirm_metadata(const struct hot_nmethod *nmethod, const struct relocations *relocations,
				 struct constant constant)
{
	uint64_t address = constant.is_narrow ? klass_from_narrow(nmethod->vm, (uint32_t)constant.bits) : constant.bits;
	if (relocations_have(relocations, constant.offset, RELOCATION_METADATA))
		return address;
	/* A small number may equal a compressed class pointer by chance. */
	if (!may_lack_relocations(nmethod) || constant.bits <= UINT16_MAX)
		return 0;
	return relocations_list_metadata(relocations, address) ? address : 0;
}

static uint64_t metadata_at(const struct hot_nmethod *nmethod, const struct relocations *relocations, size_t index,
			    struct constant *ret)
{
	const struct hot_instruction *instruction = &nmethod->instructions.items[index];
	if (!instruction->decoded.is_pc_relative && !may_lack_relocations(nmethod) &&
	    !relocations_have(relocations, instruction->offset, RELOCATION_METADATA))
		return 0;
	struct operands operands = hot_nmethod_operands(nmethod, index);
	if (!find_constant(nmethod, relocations, &operands, instruction->offset, ret))
		return 0;
	return confirm_metadata(nmethod, relocations, *ret);
}

uint64_t constants_klass_at(struct hot_nmethod *nmethod, const struct relocations *relocations, size_t index)
{
	struct constant constant;
	uint64_t address = metadata_at(nmethod, relocations, index, &constant);
	return is_klass(nmethod->vm, address) ? address : 0;
}

static char *describe_metadata(struct hot_nmethod *nmethod, uint64_t address)
{
	struct vm *vm = nmethod->vm;
	const struct constant_fields *fields = fields_of(vm);
	_cleanup_free_ char *class = is_klass(vm, address) ? klass_name(vm, address) : NULL;
	if (class)
		return xasprintf("class %s", class);
	uint64_t profiled = vm_read(vm, fields->profiled_method, address);
	bool is_profile = profiled && vm_read(vm, fields->method_data, profiled) == address;
	const struct java_method *method = method_cache_get(nmethod->methods, is_profile ? profiled : address);
	if (!method)
		return NULL;
	return xasprintf("%s %s", is_profile ? "profile of" : "method", catalog_text(vm->catalog, method->name));
}

/* A text that starts with "= " continues the address that a listing gives a pc-relative operand. */
static void note_constant(struct hot_nmethod *nmethod, size_t index, struct constant constant, const char *text)
{
	if (text)
		hot_nmethod_note(nmethod, index, "%s%s", constant.is_loaded ? "= " : "", text);
}

static void note_metadata(struct hot_nmethod *nmethod, const struct relocations *relocations)
{
	for (size_t i = 0; i < nmethod->instructions.count; i++) {
		struct constant constant;
		uint64_t address = metadata_at(nmethod, relocations, i, &constant);
		if (address == 0)
			continue;
		_cleanup_free_ char *text = describe_metadata(nmethod, address);
		note_constant(nmethod, i, constant, text);
	}
}

static void read_literals(struct hot_nmethod *nmethod, struct literals *literals)
{
	_cleanup_(map_clear) struct map searched = { 0 };
	const struct scope_table *table = blob_scope_table(nmethod->blob, nmethod->methods);
	size_t budget = MAX_SEARCHED_ENTRIES;
	literals->are_read = true;
	vec_foreach(scope, &table->scopes) {
		uint64_t pool = scope->method ? constant_pool_of(nmethod->vm, scope->method) : 0;
		if (pool == 0 || map_get(&searched, pool, 0))
			continue;
		map_put(&searched, pool, 0, 1);
		constant_pool_add_strings(nmethod->vm, pool, &budget, &literals->set);
	}
}

/* To a compiler, a static final String is a constant even if the program read it from a file of passwords. A profile
 * holds no variable's value, so the text is given only if a class file has it too. */
static char *describe_string(struct hot_nmethod *nmethod, struct literals *literals, uint64_t object)
{
	_cleanup_free_ char *text = object_string(nmethod->vm, object);
	if (!text)
		return NULL;
	if (!text[0])
		return xstrdup("\"\"");
	if (!literals->are_read)
		read_literals(nmethod, literals);
	if (!map_get(&literals->set, hash_bytes(text, strlen(text)), strlen(text)))
		return NULL;
	return constant_text_of_string(cursor_of_text(text));
}

/* A primitive type's mirror has no Klass. */
static char *describe_mirror(struct vm *vm, uint64_t object)
{
	uint32_t offset = (uint32_t)vm_read(vm, fields_of(vm)->mirrored_klass_offset, 0);
	uint64_t klass = object_integer(vm, object, offset, sizeof(uint64_t));
	_cleanup_free_ char *name = is_klass(vm, klass) ? klass_name(vm, klass) : NULL;
	return name ? xasprintf("%s.class", name) : NULL;
}

static char *describe_object(struct hot_nmethod *nmethod, struct literals *literals, struct constant constant)
{
	struct vm *vm = nmethod->vm;
	uint64_t object = constant.is_narrow ? object_from_narrow_oop(vm, (uint32_t)constant.bits)
					     : object_from_oop(vm, constant.bits);
	uint64_t klass = object_klass(vm, object);
	_cleanup_free_ char *class = is_klass(vm, klass) ? klass_name(vm, klass) : NULL;
	if (!class)
		return NULL;
	char *text = streq(class, "java.lang.Class") ? describe_mirror(vm, object)
						     : describe_string(nmethod, literals, object);
	return text ? text : xasprintf("object %s", class);
}

/* A collector patches the code when it moves an object, so the instruction is read anew and not taken from the copy. */
static bool find_oop(const struct hot_nmethod *nmethod, const struct relocations *relocations, size_t index,
		     struct constant *ret)
{
	const struct hot_instruction *instruction = &nmethod->instructions.items[index];
	if (!instruction->decoded.is_pc_relative && !relocations_have(relocations, instruction->offset, RELOCATION_OOP))
		return false;
	uint8_t bytes[MAX_INSTRUCTION_BYTES];
	uint64_t address = nmethod->code->address + instruction->offset;
	struct operands operands;
	struct cursor now = cursor_of(bytes, MIN(sizeof(bytes), nmethod->code->data.count - instruction->offset));
	if (process_read(nmethod->vm->process, address, bytes, now.left) < 0)
		return false;
	if (nmethod->code->isa->operands(now, address, &operands) < 0)
		return false;
	idioms_join_constant(now, &operands);
	if (!find_constant(nmethod, relocations, &operands, instruction->offset, ret))
		return false;
	return relocations_have(relocations, ret->offset, RELOCATION_OOP);
}

/* The number of collections so far, or -1 during a pause. Reads from here on see the JVM as it is now. */
static int64_t count_collections(struct vm *vm)
{
	process_uncache_reads(vm->process);
	uint64_t heap = vm_read(vm, vm->layout.gc.collected_heap, 0);
	uint64_t count = vm_read(vm, vm->layout.gc.total_collections, heap);
	struct vm_field is_gc_active = fields_of(vm)->is_gc_active;
	bool is_paused = is_gc_active.width == 0 || vm_read(vm, is_gc_active, heap);
	process_cache_reads(vm->process);
	return is_paused ? -1 : (int64_t)(count & UINT32_MAX);
}

/* While a collector compacts the heap, an oop may lead to another object than its own. So the notes are kept only if no
 * collection overlapped the reading. */
static void note_objects(struct hot_nmethod *nmethod, const struct relocations *relocations)
{
	int64_t collections = count_collections(nmethod->vm);
	size_t earlier_notes = nmethod->code->operand_notes.count;
	struct literals literals = { 0 };
	for (size_t i = 0; i < nmethod->instructions.count && collections >= 0; i++) {
		struct constant constant;
		if (!find_oop(nmethod, relocations, i, &constant))
			continue;
		_cleanup_free_ char *text = describe_object(nmethod, &literals, constant);
		note_constant(nmethod, i, constant, text);
	}
	map_clear(&literals.set);
	if (count_collections(nmethod->vm) != collections)
		nmethod->code->operand_notes.count = earlier_notes;
}

/* Gives what the constant section holds, other than pointers. */
static size_t read_number(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct constant_section *section = context;
	struct constant constant = { 0, size == sizeof(uint32_t), true,
				     (int64_t)(address - section->nmethod->code->address) };
	if (!read_from_section(section->nmethod, section->relocations, address, buffer, size))
		return 0;
	memcpy(&constant.bits, buffer, MIN(size, sizeof(constant.bits)));
	bool is_pointer = relocations_have(section->relocations, constant.offset, RELOCATION_OOP) ||
			  confirm_metadata(section->nmethod, section->relocations, constant);
	return is_pointer ? 0 : size;
}

void constants_explain(struct hot_nmethod *nmethod)
{
	_cleanup_(relocations_clear) struct relocations relocations = { 0 };
	relocations_read(nmethod, &relocations);
	note_metadata(nmethod, &relocations);
	note_objects(nmethod, &relocations);
	struct constant_section section = { nmethod, &relocations };
	struct program_data data = { nmethod->code->address, .context = &section, .read_constant = read_number };
	operand_notes_add(nmethod->vm->catalog, nmethod->code, &data);
}
