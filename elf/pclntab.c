#include "elf/pclntab.h"

#include "common/bounds.h"
#include "elf/pclntab_module.h"

/* Indexes of words in the moduledata. Releases add fields before gofunc, so it has no fixed place. */
#define MODULE_TEXT 22
#define MODULE_FIRST_GOFUNC 38
#define MODULE_LAST_GOFUNC 48
/* How many inline trees must make sense for a word to be taken as gofunc. */
#define GOFUNC_WITNESSES 32

/* From Go's src/internal/abi/symtab.go. */
#define PCDATA_INL_TREE_INDEX 2
#define FUNCDATA_INL_TREE 3
#define FUNC_FLAG_SP_WRITE 2

struct pclntab {
	struct go_module module;
	size_t field_bytes;    /* of a function's entry and of a funcdata: pointers up to Go 1.17, and later offsets */
	uint64_t text, gofunc; /* what those offsets count from */
	bool has_inline_trees;
};

/* A _func, read from its nameOff on. */
struct func {
	struct {
		uint32_t name, args, deferreturn, pcsp, pcfile, pcln, pcdata_count, unit;
	} head;
	struct {
		uint8_t id, flags, padding, funcdata_count;
	} tail;
	struct cursor pcdata, funcdata;
};

/* A table of values by pc is a list of runs. Each is a change of the value and a length, as varints. */
struct run {
	uint64_t end; /* as an offset from the function's entry */
	int32_t value;
};

typedef VEC(struct run) run_vec;

static struct cursor from_offset(struct cursor bytes, uint64_t offset)
{
	return cursor_skip(&bytes, offset) < 0 ? cursor_of(NULL, 0) : bytes;
}

/* `strings` ends in a NUL; see drop_unterminated(). */
static const char *string_at(struct cursor strings, uint32_t offset)
{
	return offset < strings.left ? (const char *)from_offset(strings, offset).at : NULL;
}

static void drop_unterminated(struct cursor *strings)
{
	for (uint8_t last; cursor_peek(*strings, strings->left - 1, &last) == 0 && last != 0;)
		strings->left--;
}

static int read_field(const struct pclntab *table, struct cursor fields, uint64_t index, uint64_t *ret)
{
	*ret = 0;
	fields = from_offset(fields, index * table->field_bytes);
	return cursor_copy(&fields, ret, table->field_bytes);
}

static int read_func(const struct pclntab *table, struct cursor record, struct func *ret)
{
	size_t start_line_bytes = table->module.magic == PCLNTAB_GO_1_20 ? 4 : 0;
	*ret = (struct func){ 0 };
	if (table->module.magic == PCLNTAB_GO_1_2)
		return cursor_copy(&record, &ret->head, offsetof(struct func, head.pcfile));
	if (cursor_read(&record, &ret->head) < 0 || cursor_skip(&record, start_line_bytes) < 0)
		return -EBADMSG;
	if (cursor_read(&record, &ret->tail) < 0 ||
	    cursor_take(&record, ret->head.pcdata_count * 4ULL, &ret->pcdata) < 0)
		return -EBADMSG;
	size_t offset = table->module.records.left - record.left;
	ret->funcdata = from_offset(record, -offset % table->field_bytes);
	return 0;
}

/* The pclntable starts with two fields for each function, its entry and where its _func is. One more entry follows. */
static uint64_t entry_of(const struct pclntab *table, uint64_t index)
{
	uint64_t entry;
	read_field(table, table->module.functions, 2 * index, &entry);
	return table->text + entry;
}

static int read_function(const struct pclntab *table, uint64_t index, struct go_function *ret, struct func *ret_func)
{
	uint64_t offset;
	if (read_field(table, table->module.functions, 2 * index + 1, &offset) < 0)
		return -EBADMSG;
	struct cursor record = from_offset(table->module.records, offset + table->field_bytes);
	if (read_func(table, record, ret_func) < 0)
		return -EBADMSG;
	*ret = (struct go_function){
		.entry = entry_of(table, index),
		.end = entry_of(table, index + 1),
		.name = string_at(table->module.names, ret_func->head.name),
		.writes_sp = ret_func->tail.flags & FUNC_FLAG_SP_WRITE,
		.record = record,
	};
	if (!ret->name || ret->end <= ret->entry || ret->end - ret->entry > UINT32_MAX)
		return -EBADMSG;
	/* Go's linker also lists C functions that it links itself, and markers, but has no tables for them. */
	return ret_func->head.pcsp ? 0 : -ENOENT;
}

static int read_varint(struct cursor *input, uint32_t *ret)
{
	*ret = 0;
	uint8_t byte;
	for (unsigned shift = 0; shift < 32 && cursor_read(input, &byte) == 0; shift += 7) {
		*ret |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return 0;
	}
	return -EBADMSG;
}

struct run_reader {
	struct cursor input;
	struct run run;
	uint8_t quantum; /* the unit of a run's length */
};

static struct run_reader begin_runs(const struct pclntab *table, uint32_t offset)
{
	return (struct run_reader){ from_offset(table->module.values, offset ? offset : UINT64_MAX),
				    { 0, -1 },
				    table->module.file->isa->instruction_bytes ?: 1 };
}

static bool next_run(struct run_reader *reader)
{
	uint32_t change, length;
	if (read_varint(&reader->input, &change) < 0 || (change == 0 && reader->run.end > 0))
		return false;
	if (read_varint(&reader->input, &length) < 0 || length == 0)
		return false;
	/* The change has its sign in the lowest bit. */
	reader->run.value = (int32_t)((uint32_t)reader->run.value + (change & 1 ? ~(change >> 1) : change >> 1));
	reader->run.end += (uint64_t)length * reader->quantum;
	return true;
}

/* The start of a function's inline tree, an array of inlinedCall. The cursor is empty if it has none. */
static struct cursor inline_tree(const struct pclntab *table, const struct func *func, bool *ret_is_listed)
{
	uint64_t field, none = table->module.magic == PCLNTAB_GO_1_16 ? 0 : UINT32_MAX;
	*ret_is_listed = func->tail.funcdata_count > FUNCDATA_INL_TREE &&
			 read_field(table, func->funcdata, FUNCDATA_INL_TREE, &field) == 0 && field != none;
	return *ret_is_listed ? elf_file_bytes_at(table->module.file, table->gofunc + field) : cursor_of(NULL, 0);
}

struct inlined_call {
	uint32_t name;
	uint32_t parent_pc; /* the offset of an instruction that has the call's own source position */
};

static int read_inlined_call(const struct pclntab *table, struct cursor tree, uint32_t index, struct inlined_call *ret)
{
	bool is_short = table->module.magic == PCLNTAB_GO_1_20;
	return cursor_peek(tree, is_short ? index * 16ULL + 4 : index * 20ULL + 12, ret);
}

/* With the right gofunc, the first call of each inline tree names the start of a string, and a pc in its function. */
static bool inline_trees_make_sense(const struct pclntab *table)
{
	size_t witnesses = 0;
	for (uint64_t i = 0; i < table->module.function_count && witnesses < GOFUNC_WITNESSES; i++) {
		struct go_function function;
		struct func func;
		struct inlined_call call;
		bool is_listed;
		uint8_t before;
		if (read_function(table, i, &function, &func) < 0)
			continue;
		struct cursor tree = inline_tree(table, &func, &is_listed);
		if (!is_listed)
			continue;
		if (read_inlined_call(table, tree, 0, &call) < 0 || call.parent_pc >= function.end - function.entry)
			return false;
		if (cursor_peek(table->module.names, call.name - 1, &before) < 0 || before != 0)
			return false;
		witnesses++;
	}
	return true;
}

static bool find_gofunc(struct pclntab *table)
{
	for (size_t index = MODULE_FIRST_GOFUNC; index <= MODULE_LAST_GOFUNC; index++) {
		table->gofunc = go_module_word(&table->module, index);
		if (inline_trees_make_sense(table))
			return true;
	}
	return false;
}

struct pclntab *pclntab_open(const struct elf_file *file)
{
	struct pclntab table = { .field_bytes = sizeof(uint32_t) };
	if (go_module_find(file, &table.module) < 0)
		return NULL;
	drop_unterminated(&table.module.names);
	drop_unterminated(&table.module.files);
	if (table.module.magic == PCLNTAB_GO_1_2) {
		table.field_bytes = file->isa->pointer_bytes;
		return xcopy(&table, sizeof(table));
	}
	if (table.module.magic == PCLNTAB_GO_1_16)
		table.field_bytes = file->isa->pointer_bytes;
	else
		table.text = go_module_word(&table.module, MODULE_TEXT);
	/* minpc, two words before text, is the first function's entry. The runtime makes the same check. */
	if (entry_of(&table, 0) != go_module_word(&table.module, MODULE_TEXT - 2))
		return NULL;
	table.has_inline_trees = table.module.magic == PCLNTAB_GO_1_16 || find_gofunc(&table);
	return xcopy(&table, sizeof(table));
}

void pclntab_free(struct pclntab *table)
{
	free(table);
}

/* A function's size without its padding, which is as far as its frame sizes reach. */
static uint32_t code_bytes(const struct pclntab *table, const struct go_function *function, const struct func *func)
{
	uint64_t room = function->end - function->entry;
	struct run_reader reader = begin_runs(table, func->head.pcsp);
	while (reader.run.end < room && next_run(&reader))
		continue;
	return (uint32_t)MIN(reader.run.end, room);
}

void pclntab_add_symbols(const struct pclntab *table, struct symbols *symbols)
{
	/* Functions do not overlap, so they fit in the file. That bounds the work on a hostile one. */
	uint64_t total_bytes = 0;
	for (uint64_t i = 0; table && i < table->module.function_count; i++) {
		struct go_function function;
		struct func func;
		if (read_function(table, i, &function, &func) < 0)
			continue;
		uint32_t size = code_bytes(table, &function, &func);
		total_bytes += size;
		if (total_bytes > table->module.file->bytes.left)
			return;
		if (size > 0)
			vec_add(&symbols->all, { .start = function.entry,
						 .name = function.name,
						 .size = size,
						 .rank = UINT8_MAX,
						 .is_verbatim = true,
						 .kind = SYMBOL_CODE });
	}
}

static int find(const struct pclntab *table, uint64_t vaddr, struct go_function *ret, struct func *ret_func)
{
	if (!table)
		return -ENOENT;
	uint64_t low = 0, high = table->module.function_count;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		if (entry_of(table, middle) <= vaddr)
			low = middle;
		else
			high = middle;
	}
	if (read_function(table, low, ret, ret_func) < 0)
		return -ENOENT;
	return vaddr >= ret->entry && vaddr < ret->end ? 0 : -ENOENT;
}

int pclntab_find(const struct pclntab *table, uint64_t vaddr, struct go_function *ret)
{
	struct func func;
	return find(table, vaddr, ret, &func);
}

static struct run_reader begin_frame_sizes(const struct pclntab *table, const struct go_function *function)
{
	struct func func;
	return begin_runs(table, read_func(table, function->record, &func) < 0 ? 0 : func.head.pcsp);
}

int32_t pclntab_frame_bytes(const struct pclntab *table, const struct go_function *function, uint64_t vaddr)
{
	for (struct run_reader reader = begin_frame_sizes(table, function); next_run(&reader);)
		if (vaddr - function->entry < reader.run.end)
			return MAX(reader.run.value, -1);
	return -1;
}

bool pclntab_has_frame(const struct pclntab *table, const struct go_function *function)
{
	for (struct run_reader reader = begin_frame_sizes(table, function); next_run(&reader);)
		if (reader.run.value > 0)
			return true;
	return false;
}

/* The state of pclntab_read_lines(). */
struct line_reader {
	const struct pclntab *table;
	const struct line_sink *sink;
	uint32_t function, unit;
	struct cursor tree;
	run_vec files, lines, calls; /* a call is an index into the tree, or -1 for the function's own code */
};

static void read_runs(const struct pclntab *table, uint32_t offset, uint64_t size, run_vec *runs)
{
	for (struct run_reader reader = begin_runs(table, offset); reader.run.end < size && next_run(&reader);)
		vec_add(runs, reader.run);
}

static struct run run_at(const run_vec *runs, uint64_t offset)
{
	size_t index = vec_partition_point(runs, it->end <= offset);
	return index < runs->count ? runs->items[index] : (struct run){ UINT64_MAX, -1 };
}

/* The inline frame for the source position of the instruction at an offset, or 0 if it has none. */
static uint32_t intern_position(const struct line_reader *reader, uint64_t offset, uint32_t function, uint32_t caller)
{
	const struct line_sink *sink = reader->sink;
	const struct go_module *module = &reader->table->module;
	int32_t file = run_at(&reader->files, offset).value, line = run_at(&reader->lines, offset).value;
	uint32_t path_offset;
	if (file < 0 || line < 0 || cursor_peek(module->units, 4 * ((uint64_t)reader->unit + file), &path_offset) < 0)
		return 0;
	const char *path = string_at(module->files, path_offset);
	if (!path)
		return 0;
	return sink->intern_frame(sink->context, function, sink->intern_file(sink->context, path), (uint32_t)line,
				  caller);
}

/* The inline frame of the instruction at an offset, with the calls that it was inlined at; or 0. */
static uint32_t frame_at(const struct line_reader *reader, uint64_t offset)
{
	struct {
		uint64_t offset;
		const char *name;
	} inlined[MAX_INLINE_DEPTH];
	size_t depth = 0;
	for (int32_t index; (index = run_at(&reader->calls, offset).value) >= 0; depth++) {
		struct inlined_call call;
		if (depth == MAX_INLINE_DEPTH ||
		    read_inlined_call(reader->table, reader->tree, (uint32_t)index, &call) < 0)
			return 0;
		inlined[depth].offset = offset;
		inlined[depth].name = string_at(reader->table->module.names, call.name);
		offset = call.parent_pc;
	}
	uint32_t frame = intern_position(reader, offset, reader->function, 0);
	while (frame != 0 && depth-- > 0) {
		uint32_t function = reader->sink->intern_function(reader->sink->context, inlined[depth].name, "");
		frame = intern_position(reader, inlined[depth].offset, function, frame);
	}
	return frame;
}

bool pclntab_read_lines(const struct pclntab *table, const struct line_query *query, const struct line_sink *sink)
{
	struct go_function function;
	struct func func;
	if (find(table, query->vaddr, &function, &func) < 0 || !table->has_inline_trees)
		return false;
	uint64_t start = query->vaddr - function.entry, size = code_bytes(table, &function, &func);
	if (start >= size)
		return false;

	/* The function goes by its name in this table, as the calls that it inlines do: a symbol may end in ".abi0". */
	bool is_listed;
	struct line_reader reader = { table, sink, sink->intern_function(sink->context, function.name, ""),
				      func.head.unit, inline_tree(table, &func, &is_listed) };
	uint32_t calls_offset;
	read_runs(table, func.head.pcfile, size, &reader.files);
	read_runs(table, func.head.pcln, size, &reader.lines);
	if (cursor_peek(func.pcdata, PCDATA_INL_TREE_INDEX * sizeof(calls_offset), &calls_offset) == 0)
		read_runs(table, calls_offset, size, &reader.calls);

	for (uint64_t offset = start; offset < start + query->size;) {
		sink->add_line(sink->context, (uint32_t)(offset - start), frame_at(&reader, offset));
		uint64_t file_end = run_at(&reader.files, offset).end, line_end = run_at(&reader.lines, offset).end;
		uint64_t call_end = run_at(&reader.calls, offset).end;
		offset = MIN(MIN(file_end, line_end), call_end);
	}
	vec_free(&reader.files);
	vec_free(&reader.lines);
	vec_free(&reader.calls);
	return true;
}
