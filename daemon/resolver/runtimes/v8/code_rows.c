#include "daemon/resolver/runtimes/v8/code_rows.h"

#include "common/script_names.h"

/* V8 stops inlining well before this depth. */
#define MAX_INLINED_CALLS 64

static const char *const origins[] = {
	[V8_IGNITION] = "interpreter", [V8_SPARKPLUG] = "sparkplug", [V8_MAGLEV] = "maglev",
	[V8_TURBOFAN] = "turbofan",    [V8_REGEXP] = "regexp",       [V8_STUB] = V8_BUILTIN_ORIGIN,
};

struct site {
	struct v8_isolates *isolates;
	struct v8_isolate *isolate;
	const struct v8_place *place;
};

static uint32_t lines_caveat(const struct v8 *v8, const struct v8_code *code)
{
	if (code->tier == V8_MAGLEV && code->tables.positions.count == 0)
		return catalog_caveat(&v8->process->context->catalog, "no-lines",
				      "are in Maglev's code, for which V8 records no source positions. They have no "
				      "lines, and inlined functions count as the one that they were compiled into.");
	if (code->tier != V8_SPARKPLUG || v8->layout.bytecode_count > 0)
		return 0;
	return catalog_caveat(
		&v8->process->context->catalog, "no-lines",
		"are in Sparkplug code that has no lines, because %s is stripped. A build of Node that has "
		"its symbols gives them.",
		v8->image->path);
}

static void add_row(const struct v8 *v8, const struct v8_place *place)
{
	struct catalog *catalog = &v8->process->context->catalog;
	struct v8_code *code = place->code;
	/* In bytecode, offsets count from the function's entry. */
	bool is_bytecode = code->tier == V8_IGNITION;
	struct code *row = catalog_add_code(catalog, origins[code->tier], code->method, is_bytecode ? 0 : place->start,
					    code->size + is_bytecode);
	if (!is_bytecode)
		row->layout = HOTASM__CODE__LAYOUT__ENTERED;
	if (code->tier == V8_MAGLEV || code->tier == V8_TURBOFAN) {
		_cleanup_free_ char *detail = xasprintf("optimization id %d", code->optimization_id);
		row->detail = catalog_string(catalog, detail);
	}
	row->caveat = lines_caveat(v8, code);
	code->live.code = row;
}

/* Whether what has been read since a place was found still belongs to its code. */
static bool still_holds(const struct site *site)
{
	v8_isolate_poll(site->isolates, site->isolate, UINT64_MAX);
	return site->isolate->epoch == site->place->epoch && !site->isolate->gone_ns;
}

static bool read_callee(const struct site *site, struct v8_inlining *inlining)
{
	struct v8 *v8 = site->isolates->v8;
	struct v8_code *code = site->place->code;
	if (inlining->function.method)
		return true;
	struct v8_function callee = code->function;
	if (inlining->literal >= 0) {
		struct v8_object literals;
		if (site->isolate->gone_ns || site->isolate->epoch != site->place->epoch)
			return false;
		process_cache_reads(v8->process);
		bool is_read = v8_read_object(v8, site->place->literals, &literals) == V8_FIXED_ARRAY &&
			       v8_function_read(v8, site->isolate->scripts,
						v8_read_item(v8, &literals, inlining->literal), &callee);
		process_uncache_reads(v8->process);
		if (!still_holds(site) || !is_read)
			return false;
	}
	vec_foreach(alike, &code->tables.inlinings)
		if (alike->literal == inlining->literal)
			alike->function = callee;
	return true;
}

/* If an inlined function cannot be read, the frame is that of the call to it. */
static uint32_t frame_of(const struct site *site, struct v8_position position)
{
	const struct v8 *v8 = site->isolates->v8;
	const struct v8_scripts *scripts = site->isolate->scripts;
	const struct v8_code *code = site->place->code;
	struct v8_position chain[MAX_INLINED_CALLS];
	size_t depth = 0;
	while (position.inlining >= 0) {
		if (depth == ARRAY_SIZE(chain) || (size_t)position.inlining >= code->tables.inlinings.count)
			return v8_function_frame(v8, scripts, &code->function, -1, 0);
		chain[depth++] = position;
		position = code->tables.inlinings.items[position.inlining].call;
	}
	uint32_t frame = v8_function_frame(v8, scripts, &code->function, position.script_offset, 0);
	while (depth-- > 0) {
		struct v8_inlining *inlining = &code->tables.inlinings.items[chain[depth].inlining];
		if (!read_callee(site, inlining))
			break;
		frame = v8_function_frame(v8, scripts, &inlining->function, chain[depth].script_offset, frame);
	}
	return frame;
}

/* Adds the lines of the stretch of code that ends where the entry `next` of its positions begins. The prologue, which
 * may have no entry, belongs to the function's start. */
static void add_stretch(const struct site *site, size_t next)
{
	const struct v8_code *code = site->place->code;
	const v8_position_vec *positions = &code->tables.positions;
	struct code *row = code->live.code;
	int64_t shift = code->tier == V8_IGNITION;
	int64_t start = next > 0 ? MAX(positions->items[next - 1].offset + shift, 0) : 0;
	int64_t end = next < positions->count ? MIN(positions->items[next].offset + shift, row->size) : row->size;
	if (start >= end || code_frame_at(row, (uint32_t)start))
		return;
	struct v8_position position = { positions->count > 0 ? code->function.start : -1, -1 };
	if (next > 0)
		position = positions->items[next - 1].position;
	code_insert_line(row, (uint32_t)start, (uint32_t)(end - start), frame_of(site, position));
}

/* V8 changes its code only where that points to objects, so one copy does for good, wherever the code moves later. */
static void copy_instructions(const struct site *site)
{
	struct process *process = site->isolates->v8->process;
	struct live_code *live = &site->place->code->live;
	live->code->address = site->place->start;
	if (live_code_copy(live, process) && still_holds(site)) {
		live->code->caveat = lines_caveat(site->isolates->v8, site->place->code);
		return;
	}
	live->code->data.count = 0;
	live->code->caveat = live_code_explain_no_bytes(process);
}

static void count_sample(const struct site *site)
{
	struct process *process = site->isolates->v8->process;
	struct v8_code *code = site->place->code;
	struct code *row = code->live.code;
	if (row->data.count == 0 && (!row->is_sampled || !site->isolate->gone_ns))
		copy_instructions(site);
	unsigned due = row->data.count > 0 ? warmth_count_sample(process->context, row) : 0;
	if (due & DECODING_OPERANDS && code->function.method)
		for (size_t next = 0; next <= code->tables.positions.count; next++)
			add_stretch(site, next);
	live_code_annotate(&code->live, process, due);
}

uint32_t v8_code_rows_locate(struct v8_isolates *isolates, struct v8_isolate *isolate, const struct v8_place *place,
			     int32_t offset, bool is_sample)
{
	const struct site site = { isolates, isolate, place };
	const struct v8_code *code = place->code;
	struct catalog *catalog = &isolates->v8->process->context->catalog;
	if (!code->live.code)
		add_row(isolates->v8, place);
	uint32_t row_offset = (uint32_t)(offset + (code->tier == V8_IGNITION));
	if (code->function.method && !code_frame_at(code->live.code, row_offset))
		add_stretch(&site, vec_partition_point(&code->tables.positions, it->offset <= offset));
	uint32_t location = catalog_location(catalog, code->live.code, row_offset);
	if (is_sample)
		count_sample(&site);
	return location;
}
