#include "daemon/resolver/runtimes/v8/builtin_table.h"

#include "daemon/resolver/runtimes/v8/stacks/cpu.h"

/* V8 has over 2,000. A run of this many plausible records is no accident. */
#define MIN_BUILTINS 1000
#define MAX_BUILTINS 16384
#define MAX_NAME_BYTES 256
/* An EmbeddedData::LayoutDescription starts with the builtin's offset and size. More follows up to V8 11. */
#define MIN_LAYOUT_BYTES 12
#define MAX_LAYOUT_BYTES 32
#define METADATA_BYTES 24 /* of a BuiltinMetadata, which starts with a pointer to the name */
#define FIRST_NAME "DeoptimizationEntry_Eager"
#define FIRST_HANDLER "WideHandler"
/* A real file has one or two, and a made-up one must not take quadratic time. */
#define MAX_CANDIDATES 8

typedef VEC(struct builtin) builtin_vec;

struct layout_record {
	uint32_t offset, size;
};

static void add_from_symbols(const struct symbols *symbols, builtin_vec *builtins)
{
	vec_foreach(symbol, &symbols->all) {
		bool is_alias = builtins->count > 0 && builtins->items[builtins->count - 1].vaddr == symbol->start;
		if (symbol->kind == SYMBOL_CODE && symbol->size > 0 && !is_alias &&
		    starts_with(symbol->name, BUILTIN_PREFIX))
			vec_add(builtins, { symbol->start, symbol->name + strlen(BUILTIN_PREFIX), symbol->size });
	}
}

static struct cursor bytes_of(const struct elf_file *file, const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD ? elf_file_bytes_at(file, segment->p_vaddr) : cursor_of(NULL, 0);
}

/* How many records in a row describe builtins that follow each other, each with at least one byte of padding. */
static size_t count_layouts(struct cursor records, size_t stride)
{
	struct layout_record record;
	uint64_t end = 0;
	size_t count = 0;
	while (count < MAX_BUILTINS && cursor_peek(records, count * stride, &record) == 0 && record.size > 0 &&
	       (record.offset == ALIGN_UP(end, v8_least_code_alignment) ||
		record.offset == ALIGN_UP(end, MAX_CODE_ALIGNMENT))) {
		end = record.offset + (record.size + 1ULL);
		count++;
	}
	return count;
}

/* Adds the builtins with their offsets in the blob for vaddrs, and no names. */
static bool add_layouts(struct cursor bytes, builtin_vec *builtins)
{
	for (struct layout_record record; cursor_peek(bytes, 0, &record) == 0; cursor_skip(&bytes, sizeof(uint32_t))) {
		if (record.offset != 0 || record.size == 0)
			continue;
		for (size_t stride = MIN_LAYOUT_BYTES; stride <= MAX_LAYOUT_BYTES; stride += sizeof(uint32_t)) {
			size_t count = count_layouts(bytes, stride);
			if (count < MIN_BUILTINS)
				continue;
			for (size_t i = 0; i < count && cursor_peek(bytes, i * stride, &record) == 0; i++)
				vec_add(builtins, { .vaddr = record.offset, .size = record.size });
			return true;
		}
	}
	return false;
}

/* The padding after each builtin consists of traps. */
static bool is_blob(struct cursor code, const builtin_vec *builtins, uint8_t trap)
{
	uint8_t byte;
	if (cursor_peek(code, 0, &byte) < 0 || byte == trap)
		return false;
	vec_foreach(builtin, builtins)
		if (cursor_peek(code, builtin->vaddr + builtin->size, &byte) < 0 || byte != trap)
			return false;
	return true;
}

static bool place_in_segment(const struct elf_file *file, const GElf_Phdr *segment, builtin_vec *builtins)
{
	struct cursor code = bytes_of(file, segment);
	uint64_t vaddr = segment->p_vaddr, step = -vaddr % v8_least_code_alignment;
	for (; cursor_skip(&code, step) == 0; step = v8_least_code_alignment) {
		vaddr += step;
		if (!is_blob(code, builtins, file->isa->trap_byte))
			continue;
		vec_foreach(builtin, builtins)
			builtin->vaddr += vaddr;
		return true;
	}
	return false;
}

static const char *identifier_at(const struct elf_file *file, uint64_t vaddr)
{
	static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
	struct cursor bytes = elf_file_constants_at(file, vaddr);
	const char *text;
	bytes.left = MIN(bytes.left, MAX_NAME_BYTES);
	return cursor_string(&bytes, &text) == 0 && text[0] && !text[strspn(text, allowed)] ? text : NULL;
}

/* Succeeds only if every record has a name, and the last is a handler's. */
static bool name_by_records(const struct elf_file *file, struct cursor records, builtin_vec *builtins)
{
	const char *name = "";
	vec_foreach(builtin, builtins) {
		uint64_t vaddr;
		if (cursor_peek(records, (size_t)(builtin - builtins->items) * METADATA_BYTES, &vaddr) < 0)
			return false;
		builtin->name = name = identifier_at(file, vaddr);
		if (!name)
			return false;
	}
	return ends_with(name, FIRST_HANDLER);
}

/* Moves to the next place that holds `size` bytes of `wanted`, after the current one. */
static bool skip_to(struct cursor *bytes, const void *wanted, size_t size)
{
	const uint8_t *found = cursor_skip(bytes, 1) == 0 ? memmem(bytes->at, bytes->left, wanted, size) : NULL;
	return found && cursor_skip(bytes, (size_t)(found - bytes->at)) == 0;
}

/* The records are those that start with a pointer to the first name. The linker leaves its vaddr there, even where a
 * relocation applies. */
static bool name_from(const struct elf_file *file, uint64_t first_name, builtin_vec *builtins)
{
	struct cursor records = file->bytes;
	for (int i = 0; i < MAX_CANDIDATES && skip_to(&records, &first_name, sizeof(first_name)); i++)
		if (name_by_records(file, records, builtins))
			return true;
	return false;
}

static bool add_names(const struct elf_file *file, builtin_vec *builtins)
{
	struct cursor text = file->bytes;
	for (int i = 0; i < MAX_CANDIDATES && skip_to(&text, FIRST_NAME, sizeof(FIRST_NAME)); i++) {
		uint64_t vaddr;
		if (elf_file_vaddr(file, (uint64_t)(text.at - file->bytes.at), &vaddr) == 0 &&
		    name_from(file, vaddr, builtins))
			return true;
	}
	return false;
}

static bool add_from_tables(const struct elf_file *file, builtin_vec *builtins)
{
	/* The tables are constants, which follow the code. */
	size_t segment = file->segments.count, tried = 0;
	while (segment-- > 0 && builtins->count == 0 && tried < MAX_CANDIDATES) {
		const GElf_Phdr *header = &file->segments.items[segment];
		if (header->p_type == PT_LOAD && !(header->p_flags & PF_W))
			tried += !add_layouts(bytes_of(file, header), builtins);
	}
	if (builtins->count == 0)
		return false;
	tried = 0;
	vec_foreach(header, &file->segments)
		if (header->p_flags & PF_X && tried++ < MAX_CANDIDATES && place_in_segment(file, header, builtins))
			return add_names(file, builtins);
	return false;
}

static enum builtin_role role_of(const char *name, bool is_among_handlers)
{
	if (is_among_handlers && ends_with(name, "Handler"))
		return BUILTIN_HANDLER;
	if (starts_with(name, "InterpreterEntryTrampoline") || starts_with(name, "InterpreterEnterAt") ||
	    starts_with(name, "BaselineOrInterpreterEnterAt"))
		return BUILTIN_INTERPRETER;
	return starts_with(name, "DeoptimizationEntry") ? BUILTIN_DEOPTIMIZER : BUILTIN_ORDINARY;
}

struct builtin_table *builtin_table_read(const struct elf_file *file, const struct symbols *symbols)
{
	_cleanup_vec_ builtin_vec builtins = { 0 };
	add_from_symbols(symbols, &builtins);
	if (builtins.count == 0 && !add_from_tables(file, &builtins))
		builtins.count = 0;

	struct builtin_table *table = xcalloc(1, sizeof(*table) + builtins.count * sizeof(struct builtin));
	bool is_among_handlers = false;
	vec_foreach(builtin, &builtins) {
		is_among_handlers |= streq(builtin->name, FIRST_HANDLER);
		builtin->role = role_of(builtin->name, is_among_handlers);
		table->items[table->count++] = *builtin;
		table->blob = (struct vaddr_range){ table->items[0].vaddr, builtin->vaddr + builtin->size };
	}
	return table;
}

const struct builtin *builtin_table_find(const struct builtin_table *table, uint64_t vaddr)
{
	if (vaddr < table->blob.start || vaddr >= table->blob.end)
		return NULL;
	size_t after = partition_point(table->items, table->count, it->vaddr <= vaddr);
	const struct builtin *builtin = after > 0 ? &table->items[after - 1] : NULL;
	return builtin && vaddr - builtin->vaddr < builtin->size ? builtin : NULL;
}
