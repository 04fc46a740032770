#include "daemon/resolver/runtimes/native/native_lines.h"

#include "daemon/resolver/runtimes/native/idle_dwarf.h"
#include "daemon/resolver/runtimes/native/missing_lines.h"
#include "elf/dwarf_lines.h"
#include "elf/pclntab.h"
#include "elf/variables/variable_notes.h"

/* The context of the line sink, which stores in the catalog what elf/ reports. */
struct destination {
	struct catalog *catalog;
	struct code *code;
};

static uint32_t intern_function(void *context, const char *name, const char *signature)
{
	const struct destination *to = context;
	return catalog_method(to->catalog, name ? name : UNKNOWN_NAME, signature);
}

static uint32_t intern_file(void *context, const char *path)
{
	const struct destination *to = context;
	return catalog_string(to->catalog, path);
}

static uint32_t intern_frame(void *context, uint32_t function, uint32_t file, uint32_t line, uint32_t caller)
{
	const struct destination *to = context;
	struct inline_frame frame = {
		.method = function, .file = file, .line = line, .bytecode = -1, .parent = caller
	};
	return catalog_frame(to->catalog, frame);
}

static void add_line(void *context, uint32_t offset, uint32_t frame)
{
	const struct destination *to = context;
	code_add_line(to->code, offset, frame);
}

static void add_note(void *context, uint32_t offset, const char *text)
{
	const struct destination *to = context;
	vec_add(&to->code->operand_notes, { offset, catalog_string(to->catalog, text) });
}

/* Of the functions that a linker folded into one, DWARF may describe only another than the one whose symbol was chosen.
 * The code then takes that one's name, so that it agrees with its lines. */
static void name_after_lines(struct catalog *catalog, struct code *code, const char *old_name)
{
	if (code->line_frames.count == 0 || code->line_frames.items[0] == 0)
		return;
	const struct inline_frame *frame = &catalog->frames.items[code->line_frames.items[0]];
	while (frame->parent != 0)
		frame = &catalog->frames.items[frame->parent];
	if (frame->method == code->method)
		return;
	_cleanup_free_ char *detail = xasprintf("shares its address with %s", old_name);
	code->method = frame->method;
	code->detail = catalog_string(catalog, detail);
}

/* Reads Go's own tables, or else DWARF. Returns the caveat for what is missing, or 0. */
static uint32_t read_tables(struct resolver_context *context, struct image *image, struct code *code)
{
	struct catalog *catalog = &context->catalog;
	struct destination destination = { catalog, code };
	struct line_sink sink = { &destination, intern_function, intern_file, intern_frame, add_line };
	struct line_query query = { code->file_address, code->size, code->method, .is_folded = code->detail != 0 };
	if (pclntab_read_lines(image->pclntab, &query, &sink))
		return 0;
	struct debug_info *info = resolver_context_debug_info(context, image);
	if (!info)
		return missing_lines_explain_no_dwarf(catalog, image);

	/* The name is copied, because the catalog's strings move as the sink adds more. */
	_cleanup_free_ char *name = xstrdup(catalog_text(catalog, catalog->methods.items[code->method].first));
	_cleanup_(image_end_search) struct debug_search search = image_begin_search(image);
	query.name = symbols_find(image_symbols(image), code->file_address) ? name : NULL;
	query.search = &search;
	struct dwarf_fault fault = dwarf_lines_read(info, &query, &sink);
	if (query.is_folded)
		name_after_lines(catalog, code, name);
	return missing_lines_explain_fault(catalog, image, fault);
}

static void read_lines(struct resolver_context *context, struct image *image, struct code *code)
{
	if (image_has_changed(image))
		return;
	uint32_t caveat = read_tables(context, image, code);
	/* If the file was overwritten during the read, the lines may be those of another build. */
	if (image_has_changed(image))
		code->line_offsets.count = code->line_frames.count = 0;
	else if (code->caveat == 0 && missing_lines_has_source(&context->catalog, image, code))
		code->caveat = caveat;
}

static void read_variables(struct resolver_context *context, struct image *image, struct code *code)
{
	/* Go's lines come from its own tables, and its DWARF is not worth decompressing for this alone. */
	if (image->pclntab || image_has_changed(image))
		return;
	struct debug_info *info = resolver_context_debug_info(context, image);
	if (!info)
		return;
	_cleanup_(image_end_search) struct debug_search search = image_begin_search(image);
	struct variable_query query = {
		.code = { code->file_address, code->size, .search = &search, .is_folded = code->detail != 0 },
		.isa = code->isa,
		.bytes = cursor_of(code->data.items, code->data.count),
		.cfi = image_cfi(image),
		.add_note = add_note,
		.context = &(struct destination){ &context->catalog, code },
	};
	size_t earlier_notes = code->operand_notes.count;
	variable_notes_read(info, &query);
	if (image_has_changed(image))
		code->operand_notes.count = earlier_notes;
}

void native_lines_queue_variables(struct resolver_context *context, struct image *image, struct code *code)
{
	idle_dwarf_queue(context, (struct lines_job){ image, code, .is_for_variables = true });
}

void native_lines_queue(struct resolver_context *context, struct image *image, struct code *code)
{
	idle_dwarf_queue(context, (struct lines_job){ image, code });
}

bool native_lines_read_next(struct resolver_context *context)
{
	if (context->lines_jobs.count == 0) {
		idle_dwarf_release(context);
		return false;
	}
	struct lines_job job = context->lines_jobs.items[--context->lines_jobs.count];
	if (memory_budget_check_spent(&context->budget))
		catalog_warn(&context->catalog, "resolver-memory", 0,
			     "Some code has no source lines, because the trial reached the limit \"resolver-memory\" "
			     "before they were read. An administrator can raise it in hotasmd.conf.");
	else if (job.is_for_variables)
		read_variables(context, job.image, job.code);
	else
		read_lines(context, job.image, job.code);
	image_unref(job.image);
	return true;
}
