#include "client/analysis/diff/function_table.h"

#include "client/analysis/diff/only_value.h"
#include "common/text.h"

/* The start of a function's machine code that gives it marks, and the bytes in each mark. */
#define MARKED_CODE_BYTES 256
#define MARK_BYTES 4
/* Caps the text that the names of one profile may add up to, since many methods of a crafted one can share a long name.
 * Past it, methods are known by the start of their names. */
#define MAX_NAME_BYTES_IN_ALL (256 * MIB)
#define SHORTENED_NAME_BYTES 128

/* What one profile says of one method. */
struct method {
	struct function function;
	uint64_t file_address;
	uint32_t home_file; /* the profile's id of the file in which its lines are counted */
	uint32_t target;    /* the method that a lambda proxy inlines */
	bool has_several_files;
};

struct filler {
	struct function_table *table;
	struct method **methods; /* by run, then by method */
	struct map functions;    /* whole name and side, target -> function */
	/* The signatures of static functions that share their name with another. */
	struct map namesakes_by_file;    /* name, file -> signature */
	struct map namesakes_by_address; /* name and build id, file address -> signature */
};

static uint32_t add_text(struct filler *filler, const char *text)
{
	return string_table_add(&filler->table->texts, text);
}

static uint32_t add_joined_texts(struct filler *filler, const char *first, const char *second)
{
	_cleanup_free_ char *text = xasprintf("%s%s", first, second);
	return add_text(filler, text);
}

static void read_codes(struct filler *filler, const struct profile *profile, struct method *methods)
{
	vec_foreach(code, &profile->codes) {
		struct method *method = &methods[code->method];
		if (!method->function.has_code && code->build_id) {
			method->function.build_id = add_text(filler, profile_string(profile, code->build_id));
			method->file_address = code->file_address - code->entry_distance;
		}
		method->function.has_code = true;
		struct profile_frame entry = profile_frame(profile, profile_code_frame(code, 0));
		if (!method->home_file && entry.method == code->method)
			method->home_file = entry.file;
	}
}

static void read_frames(const struct profile *profile, struct method *methods)
{
	for (uint32_t id = 1; id < profile->frame_count; id++) {
		struct profile_frame frame = profile_frame(profile, id);
		struct method *method = &methods[frame.method];
		struct function *function = &method->function;
		function->is_java |= frame.bytecode_index >= 0;
		if (!method->home_file)
			method->home_file = frame.file;
		method->has_several_files |= frame.file && frame.file != method->home_file;
		if (frame.file != method->home_file || frame.line == 0)
			continue;
		function->first_line = function->first_line ? MIN(function->first_line, frame.line) : frame.line;
		function->last_line = MAX(function->last_line, frame.line);
	}
}

static char *take_name(const char *name, size_t *allowance)
{
	char *copy = xstrndup(name, text_cut_length(name, MAX(*allowance, SHORTENED_NAME_BYTES)));
	*allowance -= MIN(*allowance, strlen(copy));
	return copy;
}

/* A script's function is never taken for a C symbol, whatever its name looks like. */
static bool read_script_name(struct filler *filler, struct function *function, const char *name, const char *signature)
{
	_cleanup_(stable_name_clear) struct stable_name script = { 0 };
	if (!stable_name_of_script(name, signature, &script))
		return false;
	function->kind = script.kind;
	function->name = add_text(filler, name);
	function->signature = add_text(filler, signature);
	function->whole = add_text(filler, script.text);
	function->family = add_text(filler, script.family);
	function->line = script.line;
	function->column = script.column;
	return true;
}

static void read_name(struct filler *filler, struct function *function, const char *name, const char *signature,
		      bool is_go)
{
	_cleanup_(stable_name_clear) struct stable_name first = stable_name_parse(name, is_go);
	_cleanup_(stable_name_clear) struct stable_name second = stable_name_parse(signature, is_go);
	function->kind = first.kind != STABLE_NAME_PLAIN ? first.kind : second.kind;
	function->name = add_text(filler, first.text);
	function->signature = add_text(filler, second.text);
	function->whole = add_joined_texts(filler, first.text, second.text);
	function->family = add_joined_texts(filler, first.family, second.family);
	function->line = first.line;
	function->column = first.column;
}

static void read_names(struct filler *filler, const struct profile *profile, struct method *methods)
{
	const Hotasm__Profile *data = profile->data;
	size_t allowance = MAX_NAME_BYTES_IN_ALL;
	for (size_t id = 1; id < data->n_method_names; id++) {
		_cleanup_free_ char *name = take_name(profile_string(profile, data->method_names[id]), &allowance);
		_cleanup_free_ char *signature =
			take_name(profile_string(profile, data->method_signatures[id]), &allowance);
		_cleanup_free_ char *path = take_name(profile_string(profile, methods[id].home_file), &allowance);
		if (!read_script_name(filler, &methods[id].function, name, signature))
			read_name(filler, &methods[id].function, name, signature, ends_with(path, ".go"));
		methods[id].function.file = add_text(filler, base_name(path));
	}
}

/* A proxy calls one method, but may also box and unbox its values. */
static bool is_boxing(const char *name)
{
	return starts_with(name, "java.lang.") && (ends_with(name, "::valueOf") || ends_with(name, "Value"));
}

static void read_targets(struct filler *filler, const struct profile *profile, struct method *methods)
{
	for (uint32_t id = 1; id < profile->frame_count; id++) {
		struct profile_frame frame = profile_frame(profile, id);
		struct method *caller = &methods[profile_frame(profile, frame.parent).method];
		const struct function *callee = &methods[frame.method].function;
		if (caller->function.kind != STABLE_NAME_LAMBDA_PROXY || callee->kind == STABLE_NAME_LAMBDA_PROXY)
			continue;
		/* A method reference may reach several methods, and each run must choose the same. */
		const char *name = function_table_text(filler->table, callee->whole);
		const char *chosen = function_table_text(filler->table, methods[caller->target].function.whole);
		if (!is_boxing(function_table_text(filler->table, callee->name)) &&
		    (!caller->target || strcmp(name, chosen) < 0))
			caller->target = frame.method;
	}
}

static void note_namesake(struct filler *filler, const struct method *method)
{
	const struct function *function = &method->function;
	if (function_table_text(filler->table, function->signature)[0] != ' ' || function->line)
		return;
	if (function->file)
		only_value_offer(&filler->namesakes_by_file, function->name, function->file, function->signature);
	if (function->build_id)
		map_put(&filler->namesakes_by_address, (uint64_t)function->name << 32 | function->build_id,
			method->file_address, function->signature);
}

/* A static function has its file for a signature only in a profile that has a second one of its name. This gives it
 * the same in the other profiles. */
static void sign_namesake(struct filler *filler, struct method *method)
{
	struct function *function = &method->function;
	if (function->signature)
		return;
	uint64_t signature = only_value_get(&filler->namesakes_by_file, function->name, function->file);
	if (!signature)
		signature = map_get(&filler->namesakes_by_address, (uint64_t)function->name << 32 | function->build_id,
				    method->file_address);
	if (signature && method->has_several_files)
		function->file = SEVERAL_FILES;
	else if (signature)
		read_name(filler, function, function_table_text(filler->table, function->name),
			  function_table_text(filler->table, (uint32_t)signature), false);
}

static uint32_t add_function(struct filler *filler, const struct function *found)
{
	struct function_table *table = filler->table;
	uint64_t name = (uint64_t)found->whole << 1 | (uint64_t)found->side;
	uint32_t id = (uint32_t)map_get(&filler->functions, name, found->target);
	if (id == 0) {
		id = (uint32_t)table->functions.count;
		vec_add(&table->functions, *found)->joined = id;
		map_put(&filler->functions, name, found->target, id);
	}
	struct function *function = &table->functions.items[id];
	if (found->has_code && !function->has_code) {
		function->name = found->name;
		function->signature = found->signature;
		function->build_id = found->build_id;
		function->has_code = true;
	}
	function->is_java |= found->is_java;
	if (!function->file)
		function->file = found->file;
	if (found->first_line && found->file == function->file) {
		function->first_line =
			function->first_line ? MIN(function->first_line, found->first_line) : found->first_line;
		function->last_line = MAX(function->last_line, found->last_line);
	}
	return id;
}

static void add_functions(struct filler *filler, struct function_run *run, struct method *methods)
{
	size_t count = run->profile->method_names.count;
	run->functions = xcalloc(count, sizeof(*run->functions));
	/* Proxies come second, when their targets are known. */
	for (int takes_proxies = 0; takes_proxies < 2; takes_proxies++) {
		for (size_t id = 1; id < count; id++) {
			struct function *function = &methods[id].function;
			if ((function->kind == STABLE_NAME_LAMBDA_PROXY) != takes_proxies)
				continue;
			sign_namesake(filler, &methods[id]);
			function->side = run->side;
			function->target = run->functions[methods[id].target];
			run->functions[id] = add_function(filler, function);
		}
	}
}

static void add_marks_and_entries(struct filler *filler, const struct function_run *run)
{
	const struct profile *profile = run->profile;
	struct function *functions = filler->table->functions.items;
	for (uint32_t id = 1; id < profile->frame_count; id++) {
		struct profile_frame frame = profile_frame(profile, id);
		const char *operation = profile_string(profile, frame.operation);
		if (frame.bytecode_index < 0)
			continue;
		uint32_t hash = (uint32_t)hash_bytes(operation, strnlen(operation, SHORTENED_NAME_BYTES)) | 1;
		vec_add(&functions[run->functions[frame.method]].marks,
			{ (uint64_t)frame.bytecode_index, frame.line, operation[0] ? hash : 0 });
	}
	vec_foreach(code, &profile->codes) {
		uint32_t id = run->functions[code->method];
		if (code->build_id && code->size)
			vec_add(&filler->table->entries,
				{ id, add_text(filler, profile_string(profile, code->build_id)),
				  code->file_address - code->entry_distance });
		if (functions[id].kind != STABLE_NAME_NUMBERED || functions[id].is_java)
			continue;
		size_t size = MIN(MIN(code->size, code->bytes.left), MARKED_CODE_BYTES);
		for (size_t at = 0; at + MARK_BYTES <= size; at++)
			vec_add(&functions[id].marks, { hash_bytes(code->bytes.at + at, MARK_BYTES) });
	}
}

static int compare_marks(const void *a, const void *b)
{
	const struct body_mark *x = a, *y = b;
	if (x->id != y->id)
		return COMPARE(x->id, y->id);
	/* Of equal marks the first is kept, so one with its operation comes first. */
	return !x->operation != !y->operation ? !x->operation - !y->operation : COMPARE(x->line, y->line);
}

static void sort_marks(struct function *function)
{
	vec_sort(&function->marks, compare_marks);
	size_t kept = 0;
	vec_foreach(mark, &function->marks)
		if (kept == 0 || function->marks.items[kept - 1].id != mark->id)
			function->marks.items[kept++] = *mark;
	function->marks.count = kept;
}

void function_table_fill(struct function_table *table)
{
	struct filler filler = { table, xcalloc(table->runs.count + 1, sizeof(struct method *)) };
	vec_add(&table->functions, { 0 });
	for (size_t i = 0; i < table->runs.count; i++) {
		const struct profile *profile = table->runs.items[i].profile;
		struct method *methods = filler.methods[i] = xcalloc(profile->method_names.count + 1, sizeof(*methods));
		read_codes(&filler, profile, methods);
		read_frames(profile, methods);
		read_names(&filler, profile, methods);
		read_targets(&filler, profile, methods);
		for (size_t id = 1; id < profile->method_names.count; id++)
			note_namesake(&filler, &methods[id]);
	}
	for (size_t i = 0; i < table->runs.count; i++) {
		add_functions(&filler, &table->runs.items[i], filler.methods[i]);
		add_marks_and_entries(&filler, &table->runs.items[i]);
		free(filler.methods[i]);
	}
	vec_foreach(function, &table->functions)
		sort_marks(function);
	free(filler.methods);
	map_clear(&filler.functions);
	map_clear(&filler.namesakes_by_file);
	map_clear(&filler.namesakes_by_address);
}

void function_table_clear(struct function_table *table)
{
	vec_foreach(run, &table->runs)
		free(run->functions);
	vec_foreach(function, &table->functions)
		vec_free(&function->marks);
	vec_free(&table->runs);
	vec_free(&table->functions);
	vec_free(&table->entries);
	string_table_clear(&table->texts);
}

uint32_t function_table_root(struct function_table *table, uint32_t function)
{
	struct function *functions = table->functions.items;
	while (functions[function].joined != function)
		function = functions[function].joined = functions[functions[function].joined].joined;
	return function;
}

void function_table_join(struct function_table *table, uint32_t a, uint32_t b)
{
	a = function_table_root(table, a);
	b = function_table_root(table, b);
	table->functions.items[MAX(a, b)].joined = MIN(a, b);
}

struct body_likeness function_compare_bodies(const struct function *a, const struct function *b)
{
	struct body_likeness likeness = { 0 };
	size_t shared = 0;
	for (size_t i = 0, j = 0; i < a->marks.count && j < b->marks.count;) {
		struct body_mark x = a->marks.items[i], y = b->marks.items[j];
		i += x.id <= y.id;
		j += y.id <= x.id;
		if (x.id != y.id || (x.operation && y.operation && x.operation != y.operation))
			continue;
		int64_t shift = (int64_t)y.line - x.line;
		likeness.has_shift =
			x.line && y.line && (!shared || (likeness.has_shift && shift == likeness.line_shift));
		likeness.line_shift = shift;
		shared++;
	}
	likeness.shared = shared ? (double)shared / (double)(a->marks.count + b->marks.count - shared) : 0;
	return likeness;
}
