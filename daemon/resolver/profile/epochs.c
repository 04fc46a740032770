#include "daemon/resolver/profile/epochs.h"

/* Fresh rows are packed when their bucket ends, or when there are this many. To add them to a run packs all of it
 * again, so beside a long one they may reach a fraction of its rows. */
#define MIN_FRESH_ROWS 4096
#define RUN_ROWS_PER_FRESH_ROW 16

void epochs_init(struct epochs *epochs)
{
	*epochs = (struct epochs){ .bucket_ns = FIRST_BUCKET_NS };
	vec_at(&epochs->list, 0);
	stack_table_init(&epochs->stacks);
}

static void epoch_clear(struct epochs *epochs, struct epoch *epoch)
{
	vec_foreach(run, &epoch->runs) {
		epochs->row_count -= run->row_count;
		vec_free(&run->packed);
	}
	vec_free(&epoch->runs);
	free(epoch->label);
}

void epochs_clear(struct epochs *epochs)
{
	vec_foreach(epoch, &epochs->list)
		epoch_clear(epochs, epoch);
	vec_free(&epochs->list);
	vec_free(&epochs->fresh_rows);
	stack_table_clear(&epochs->stacks);
}

static struct epoch *open_epoch(const struct epochs *epochs)
{
	return &epochs->list.items[epochs->list.count - 1];
}

static struct count_run *last_run(const struct epoch *epoch)
{
	return epoch->runs.count ? &epoch->runs.items[epoch->runs.count - 1] : NULL;
}

/* Takes over a run whose rows are in epochs->row_count, and whose bucket is not below the epoch's last. */
static void add_run(struct epochs *epochs, struct epoch *epoch, struct count_run run)
{
	struct count_run *last = last_run(epoch);
	if (!last || last->bucket != run.bucket) {
		vec_add(&epoch->runs, run);
		return;
	}
	epochs->row_count -= last->row_count + run.row_count;
	count_run_absorb(last, &run);
	epochs->row_count += last->row_count;
}

static void pack_fresh_rows(struct epochs *epochs)
{
	if (epochs->fresh_rows.count == 0)
		return;
	struct count_run run = count_run_pack(epochs->fresh_bucket, &epochs->fresh_rows);
	epochs->fresh_rows.count = 0;
	epochs->row_count += run.row_count;
	add_run(epochs, open_epoch(epochs), run);
}

static void double_bucket_width(struct epochs *epochs)
{
	pack_fresh_rows(epochs);
	vec_foreach(epoch, &epochs->list) {
		__auto_type old = epoch->runs;
		epoch->runs = (__typeof__(old)){ 0 };
		vec_foreach(run, &old) {
			run->bucket /= 2;
			add_run(epochs, epoch, *run);
		}
		vec_free(&old);
	}
	epochs->fresh_bucket /= 2;
	epochs->bucket_ns *= 2;
}

uint64_t epochs_first_bucket(const struct epochs *epochs, const struct epoch *epoch)
{
	return (epoch->start_ns - epoch->paused_ns) / epochs->bucket_ns;
}

/* Widens the buckets until there is room for one at a running time. */
static void make_room(struct epochs *epochs, uint64_t running_ns)
{
	const struct epoch *first = epochs->list.items;
	while (running_ns / epochs->bucket_ns - epochs_first_bucket(epochs, first) >= MAX_BUCKETS)
		double_bucket_width(epochs);
	uint64_t span_ns = running_ns - (first->start_ns - first->paused_ns);
	while (epochs->row_count >= MAX_COUNT_ROWS && span_ns >= epochs->bucket_ns) {
		double_bucket_width(epochs);
		epochs->is_coarsened = true;
	}
}

void epochs_add(struct epochs *epochs, uint64_t time_ns, struct count_row row)
{
	if (epochs->is_paused)
		return;
	const struct epoch *open = open_epoch(epochs);
	uint64_t running_ns = MAX(time_ns, open->start_ns) - open->paused_ns;
	make_room(epochs, running_ns);

	/* Samples from different CPUs can be microseconds out of order. A late one joins the last bucket, to keep the
	 * runs sorted. */
	uint64_t bucket = MAX(running_ns / epochs->bucket_ns, epochs->fresh_bucket);
	size_t fresh = epochs->fresh_rows.count, packed = open->runs.count ? last_run(open)->row_count : 0;
	if (bucket > epochs->fresh_bucket || fresh >= MAX(MIN_FRESH_ROWS, packed / RUN_ROWS_PER_FRESH_ROW))
		pack_fresh_rows(epochs);
	epochs->fresh_bucket = bucket;
	vec_add(&epochs->fresh_rows, row);
}

void epochs_seal(struct epochs *epochs, uint64_t time_ns, enum boundary boundary)
{
	if (epochs->is_paused)
		return;
	pack_fresh_rows(epochs);
	struct epoch *open = open_epoch(epochs);
	if (time_ns <= open->start_ns && open->runs.count == 0) {
		if (boundary == BOUNDARY_LASTING && epochs->list.count > 1)
			open[-1].boundary = BOUNDARY_LASTING;
		return;
	}
	open->end_ns = MAX(time_ns, open->start_ns + 1);
	open->boundary = boundary;
	vec_add(&epochs->list, { open->label ? xstrdup(open->label) : NULL, open->end_ns, 0, open->paused_ns });
}

void epochs_mark(struct epochs *epochs, uint64_t time_ns, const char *label)
{
	epochs_seal(epochs, time_ns, BOUNDARY_LASTING);
	free(open_epoch(epochs)->label);
	open_epoch(epochs)->label = label[0] ? xstrdup(label) : NULL;
}

void epochs_pause(struct epochs *epochs, uint64_t time_ns)
{
	epochs_seal(epochs, time_ns, BOUNDARY_LASTING);
	epochs->is_paused = true;
}

void epochs_resume(struct epochs *epochs, uint64_t time_ns)
{
	struct epoch *open = open_epoch(epochs);
	if (epochs->is_paused && time_ns > open->start_ns) {
		open->paused_ns += time_ns - open->start_ns;
		open->start_ns = time_ns;
	}
	epochs->is_paused = false;
}

void epochs_cross(struct epochs *epochs, const struct boundary_record *boundary)
{
	if (boundary->is_first) {
		open_epoch(epochs)->start_ns = boundary->time_ns;
		open_epoch(epochs)->paused_ns = boundary->paused_ns;
	}
	epochs_mark(epochs, boundary->time_ns, boundary->phase);
	if (boundary->is_paused)
		epochs_pause(epochs, boundary->time_ns);
	else
		epochs_resume(epochs, boundary->time_ns);
}

static void absorb_epoch(struct epochs *epochs, struct epoch *epoch, struct epoch *next)
{
	vec_foreach(run, &next->runs)
		add_run(epochs, epoch, *run);
	epoch->end_ns = next->end_ns;
	epoch->boundary = next->boundary;
	next->runs.count = 0;
	epoch_clear(epochs, next);
}

void epochs_join(struct epochs *epochs)
{
	struct epoch *kept = epochs->list.items, *open = open_epoch(epochs);
	for (struct epoch *next = kept + 1; next <= open; next++) {
		if (next != open && kept->boundary == BOUNDARY_PASSING)
			absorb_epoch(epochs, kept, next);
		else
			*++kept = *next;
	}
	epochs->list.count = (size_t)(kept - epochs->list.items) + 1;
}

void epochs_join_at(struct epochs *epochs, uint64_t time_ns)
{
	struct epoch_range later = epochs_since(epochs, time_ns);
	size_t index = (size_t)(later.items - epochs->list.items);
	if (index == 0 || later.count == 0 || later.items->start_ns != time_ns)
		return;
	struct epoch *earlier = &epochs->list.items[index - 1];
	const char *label = later.items->label;
	if (earlier->end_ns == time_ns && streq(earlier->label ? earlier->label : "", label ? label : ""))
		earlier->boundary = BOUNDARY_PASSING;
	epochs_join(epochs);
}

void epochs_drop_before(struct epochs *epochs, uint64_t time_ns)
{
	size_t count = partition_point(epochs->list.items, epochs->list.count - 1, it->end_ns <= time_ns);
	for (size_t i = 0; i < count; i++)
		epoch_clear(epochs, &epochs->list.items[i]);
	vec_remove(&epochs->list, 0, count);
}

struct epoch_range epochs_since(const struct epochs *epochs, uint64_t time_ns)
{
	size_t sealed = epochs->list.count - 1;
	size_t first = partition_point(epochs->list.items, sealed, it->start_ns < time_ns);
	return (struct epoch_range){ epochs->list.items + first, sealed - first };
}

struct epoch_range epochs_between(struct epochs *epochs, uint64_t since_ns, uint64_t until_ns)
{
	if (until_ns > open_epoch(epochs)->start_ns)
		epochs_seal(epochs, until_ns, BOUNDARY_PASSING);
	struct epoch_range range = epochs_since(epochs, since_ns);
	range.count = vec_partition_point(&range, it->start_ns < until_ns);
	return range;
}

bool epochs_have_begun(const struct epochs *epochs)
{
	return epochs->list.count > 1 || epochs->row_count > 0 || epochs->fresh_rows.count > 0;
}

uint64_t epoch_range_running_ns(struct epoch_range range)
{
	uint64_t sum = 0;
	vec_foreach(epoch, &range)
		sum += epoch->end_ns - epoch->start_ns;
	return sum;
}

void epochs_visit(const struct epochs *epochs, void (*visit)(void *context, const struct count_row *row), void *context)
{
	vec_foreach(epoch, &epochs->list)
		vec_foreach(run, &epoch->runs)
			count_run_foreach(reader, run)
				visit(context, &reader.row);
	vec_foreach(row, &epochs->fresh_rows)
		visit(context, row);
}

static void keep_stack(void *is_kept, const struct count_row *row)
{
	((bool *)is_kept)[row->stack] = true;
}

/* Returns the new id for each old one. */
static uint32_t *rebuild_stacks(struct stack_table *table, const bool *is_kept)
{
	struct stack_table old = *table;
	uint32_t *new_ids = xcalloc(stack_table_count(&old), sizeof(*new_ids));
	stack_table_init(table);
	for (uint32_t id = 1; id < stack_table_count(&old); id++) {
		struct stack_node node = stack_table_get(&old, id);
		if (is_kept[id])
			new_ids[id] = stack_table_add(table, node.location, new_ids[node.parent]);
	}
	stack_table_clear(&old);
	return new_ids;
}

bool epochs_compact_stacks(struct epochs *epochs, u32_vec *held)
{
	_cleanup_free_ bool *is_kept = xcalloc(stack_table_count(&epochs->stacks), sizeof(*is_kept));
	epochs_visit(epochs, keep_stack, is_kept);
	vec_foreach(stack, held)
		is_kept[*stack] = true;
	bool has_unused = false;
	for (uint32_t id = (uint32_t)stack_table_count(&epochs->stacks) - 1; id > 0; id--) {
		is_kept[stack_table_get(&epochs->stacks, id).parent] |= is_kept[id];
		has_unused |= !is_kept[id];
	}
	if (!has_unused)
		return false;

	_cleanup_free_ uint32_t *new_ids = rebuild_stacks(&epochs->stacks, is_kept);
	vec_foreach(epoch, &epochs->list)
		vec_foreach(run, &epoch->runs)
			count_run_renumber(run, new_ids);
	vec_foreach(row, &epochs->fresh_rows)
		row->stack = new_ids[row->stack];
	vec_foreach(stack, held)
		*stack = new_ids[*stack];
	return true;
}

void epochs_warn(const struct epochs *epochs, struct catalog *catalog)
{
	if (epochs->is_coarsened)
		catalog_warn(
			catalog, COARSE_TIMELINE_WARNING, 0,
			"The samples have so many different stacks and threads that their times were kept only in "
			"steps of %.1f s, to which the timeline, --from and --to are rounded. For finer steps, profile "
			"for less time, lower --frequency, or leave out --stacks.",
			(double)epochs->bucket_ns / NS_PER_S);
}
