#include "daemon/resolver/runtimes/jit/jit_code.h"

#include "daemon/resolver/runtimes/jit/jitdump.h"
#include "daemon/resolver/runtimes/jit/nameless_code.h"

/* This runtime's state for one process. */
struct jit {
	struct jit_files files;
	struct named_codes named;
	struct nameless_codes nameless;
};

static struct jit *jit_of(struct process *process)
{
	void **state = runtime_state(process, &jit_runtime);
	if (!*state)
		*state = xcalloc(1, sizeof(struct jit));
	return *state;
}

static uint32_t locate(const struct lookup *lookup)
{
	struct process *process = lookup->process;
	struct catalog *catalog = &process->context->catalog;
	struct jit *jit = jit_of(process);
	jit_files_poll(&jit->files, process, lookup->time_ns);
	/* A record that is not yet flushed can replace one that is, so those are read even if there is an entry. */
	if (jit->files.tables[JIT_OWN_DUMP])
		jitdump_read_pending(jit->files.tables[JIT_OWN_DUMP], process, lookup->time_ns);
	struct jit_entry entry =
		jit_files_find(&jit->files, lookup->address, lookup->time_ns, lookup->mapping->is_shared);
	if (entry.number == NO_RANGE)
		return nameless_code_locate(&jit->nameless, &jit->files, lookup, entry);
	if (entry.number == RANGE_IN_DOUBT)
		return jit_in_doubt(process->context);
	struct named_code *named = named_code_find(&jit->named, process, entry, lookup->address);
	if (!named)
		return jit_in_doubt(process->context);

	struct live_code *live = &named->live;
	if (!lookup->is_caller && !live->code->is_sampled)
		named_code_copy(named, &jit->files, process, entry, lookup->address);
	/* A caller needs no bytes, so they are not read again unless the code is known to have been replaced. */
	enum live_verdict verdict = LIVE_SAME;
	if (!lookup->is_caller || live->is_replaced)
		verdict = live_code_check(live, lookup, false);
	if (verdict == LIVE_SAME && !lookup->is_caller)
		live_code_annotate(live, process, warmth_count_sample(process->context, live->code));
	if (verdict == LIVE_SAME)
		return catalog_location(catalog, live->code, lookup->address - live->code->address);
	if (verdict == LIVE_IN_DOUBT)
		return jit_in_doubt(process->context);
	/* Other code has taken the entry's place. It is nameless until an entry for it appears. */
	return nameless_code_locate(&jit->nameless, &jit->files, lookup, entry);
}

static char *name(const struct lookup *lookup)
{
	if (!*runtime_state(lookup->process, &jit_runtime))
		return NULL;
	struct jit_entry entry = jit_files_find(&jit_of(lookup->process)->files, lookup->address, lookup->time_ns,
						lookup->mapping->is_shared);
	if (entry.number >= RANGE_IN_DOUBT)
		return NULL;
	char *text = entry.table->format->name(entry.table, entry.number);
	if (!text)
		return NULL;
	return name_with_offset(text, lookup->address - entry.table->index.ranges.items[entry.number].start);
}

static void flush(struct process *process)
{
	struct jit *jit = *runtime_state(process, &jit_runtime);
	if (jit)
		nameless_codes_name_late(&jit->nameless, &jit->named, &jit->files, process);
}

static void notice_mapping(struct process *process, const struct mapping *mapping)
{
	struct jit *jit = *runtime_state(process, &jit_runtime);
	if (jit && mapping->image)
		nameless_reason_clear(&jit->nameless.reason);
	if (jitdump_is_name(catalog_text(&process->context->catalog, mapping->path)))
		jit_files_add_dump(&jit_of(process)->files, process, mapping);
}

static void inherit(struct process *child, struct process *parent)
{
	if (!parent->has_jit_memory)
		return;
	jit_files_poll(&jit_of(parent)->files, parent, UINT64_MAX);
	jit_files_inherit(&jit_of(child)->files, &jit_of(parent)->files);
}

static void forget(struct process *process)
{
	_cleanup_free_ struct jit *jit = take_ptr(*runtime_state(process, &jit_runtime));
	if (!jit)
		return;
	nameless_codes_clear(&jit->nameless);
	named_codes_clear(&jit->named);
	jit_files_clear(&jit->files);
}

static void collect(struct process *process, struct marks *marks)
{
	struct jit *jit = *runtime_state(process, &jit_runtime);
	if (!jit)
		return;
	nameless_codes_collect(&jit->nameless, marks);
	named_codes_collect(&jit->named, marks);
	jit_files_forget_answers(&jit->files);
}

const struct runtime jit_runtime = { .locate = locate,
				     .name = name,
				     .notice_mapping = notice_mapping,
				     .inherit = inherit,
				     .flush = flush,
				     .forget = forget,
				     .collect = collect };
