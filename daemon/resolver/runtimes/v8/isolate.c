#include "daemon/resolver/runtimes/v8/isolate.h"

#include "common/os/clock.h"

/* A Heap is a member of its Isolate, and points back to it among its first fields. */
#define HEAP_HEAD_BYTES 512
#define MIN_HEAP_OFFSET (16 * KIB)
#define MAX_HEAP_OFFSET (128 * KIB)
#define ROOTS_BYTES 12800 /* the table of roots ends within so many bytes of an Isolate */
#define TRIED_SCRIPTS 8
#define MAX_ISOLATES 4096
#define MAX_REFUSALS 4096
#define RESTLESS_NS NS_PER_S

/* Heap::HeapState. The other values are for collections of the young generation, which has no code. */
enum {
	STATE_MARK_COMPACT = 2,
	STATE_TEAR_DOWN = 4,
};

static uint64_t page_of(uint64_t address)
{
	return address & ~(uint64_t)(V8_PAGE_BYTES - 1);
}

static uint64_t heap_of_page(const struct v8 *v8, uint64_t page)
{
	uint64_t metadata = v8->layout.page.metadata ? v8_read_word(v8, page + v8->layout.page.metadata) : page;
	return metadata ? v8_read_word(v8, metadata + v8->layout.page.heap) : 0;
}

static uint64_t isolate_of_heap(const struct v8 *v8, uint64_t heap)
{
	uint64_t words[HEAP_HEAD_BYTES / sizeof(uint64_t)];
	if (heap == 0 || heap % sizeof(uint64_t) != 0 || process_read(v8->process, heap, words, sizeof(words)) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (heap - words[i] >= MIN_HEAP_OFFSET && heap - words[i] <= MAX_HEAP_OFFSET)
			return words[i];
	return 0;
}

bool v8_is_in_heap(const struct v8 *v8, uint64_t address)
{
	return isolate_of_heap(v8, heap_of_page(v8, page_of(address))) != 0;
}

static bool lists_scripts(struct v8 *v8, uint64_t list)
{
	_cleanup_vec_ u64_vec items = { 0 };
	struct v8_object item;
	v8_read_items(v8, list, &items);
	for (size_t i = 0; i < MIN(items.count, TRIED_SCRIPTS); i++)
		if (v8_read_object(v8, items.items[i], &item) == V8_SCRIPT)
			return true;
	return false;
}

/* The roots that belong to one isolate come last (src/roots/roots.h): first the immovable ones, among which are the
 * cells of the protectors, and then the list of scripts. */
static bool find_roots(struct v8 *v8, struct v8_isolate *isolate)
{
	uint64_t roots[ROOTS_BYTES / sizeof(uint64_t)];
	if (process_read(v8->process, isolate->address, roots, sizeof(roots)) < 0)
		return false;
	for (size_t i = ARRAY_SIZE(roots); i-- > 0;) {
		struct v8_object root;
		enum v8_type type = v8_read_object(v8, roots[i], &root);
		if (!isolate->script_list && type == V8_WEAK_ARRAY_LIST && lists_scripts(v8, roots[i]))
			isolate->script_list = isolate->address + i * sizeof(uint64_t);
		if (isolate->script_list && type == V8_PROPERTY_CELL) {
			isolate->marker_root = isolate->address + i * sizeof(uint64_t);
			isolate->marker = roots[i];
			return true;
		}
	}
	return false;
}

struct gc_status {
	uint32_t state, mark_compacts;
};

/* Returns -ESRCH if the memory cannot be read, and -ESTALE if it no longer holds the isolate. */
static int read_status(const struct v8 *v8, const struct v8_isolate *isolate, struct gc_status *ret)
{
	uint8_t bytes[64];
	size_t distance = (size_t)(v8->layout.heap.mark_compacts - v8->layout.heap.gc_state);
	if (process_read(v8->process, isolate->heap + v8->layout.heap.gc_state, bytes, sizeof(bytes)) < 0)
		return -ESRCH;
	struct cursor fields = cursor_of(bytes, sizeof(bytes));
	if (cursor_peek(fields, 0, &ret->state) < 0 || cursor_peek(fields, distance, &ret->mark_compacts) < 0)
		return -ESTALE;
	if (ret->state >= STATE_TEAR_DOWN || v8_read_word(v8, isolate->marker_root) != isolate->marker)
		return -ESTALE;
	return 0;
}

static void note_change(struct v8_isolates *isolates, uint64_t time_ns)
{
	isolates->changed_ns[1] = isolates->changed_ns[0];
	isolates->changed_ns[0] = time_ns;
}

bool v8_isolates_are_restless(const struct v8_isolates *isolates, uint64_t time_ns)
{
	return isolates->changed_ns[1] != 0 && isolates->changed_ns[1] + RESTLESS_NS > time_ns;
}

/* Whether a collection came between the last poll and the end can no longer be learned. So what is known of the epoch
 * is kept for the last samples only if collections have been rare. */
static void note_end(struct v8_isolates *isolates, struct v8_isolate *isolate, bool is_disposed)
{
	isolate->gone_ns = now_ns();
	if (v8_isolates_are_restless(isolates, isolate->polled_ns))
		isolate->epoch = ++isolates->last_epoch;
	if (!is_disposed)
		return;
	isolates->disposed_ns = isolate->gone_ns;
	note_change(isolates, isolate->gone_ns);
}

void v8_isolate_poll(struct v8_isolates *isolates, struct v8_isolate *isolate, uint64_t time_ns)
{
	if (isolate->polled_ns > time_ns || isolate->gone_ns)
		return;
	uint64_t before_ns = now_ns();
	struct gc_status status;
	int r = read_status(isolates->v8, isolate, &status);
	if (r < 0) {
		note_end(isolates, isolate, r == -ESTALE);
		return;
	}
	isolate->polled_ns = before_ns;
	uint32_t collections = status.mark_compacts - isolate->mark_compacts;
	bool is_collecting = status.state == STATE_MARK_COMPACT, was_collecting = isolate->stable_ns == UINT64_MAX;
	if (collections == 0 && is_collecting == was_collecting)
		return;
	/* The count goes up as a collection begins, so the time in which objects move is an epoch of its own. */
	isolate->mark_compacts = status.mark_compacts;
	isolate->epoch = ++isolates->last_epoch;
	isolate->stable_ns = is_collecting ? UINT64_MAX : now_ns();
	for (uint32_t i = 0; i < MIN(collections, ARRAY_SIZE(isolates->changed_ns)); i++)
		note_change(isolates, before_ns);
}

/* An isolate is found through a sample, so no poll came before that sample. Its epoch is presumed to have begun long
 * ago, unless the process has given reason for doubt; locator.c takes the presumption back if it soon does. */
static struct v8_isolate *add_isolate(struct v8_isolates *isolates, uint64_t heap)
{
	struct v8 *v8 = isolates->v8;
	struct v8_isolate isolate = { isolate_of_heap(v8, heap), heap };
	if (!isolate.address || isolates->all.count >= MAX_ISOLATES)
		return NULL;
	process_cache_reads(v8->process);
	bool has_roots = find_roots(v8, &isolate);
	process_uncache_reads(v8->process);
	struct gc_status status;
	isolate.polled_ns = now_ns();
	if (!has_roots || read_status(v8, &isolate, &status) < 0)
		return NULL;
	isolate.found_ns = now_ns();
	isolate.mark_compacts = status.mark_compacts;
	isolate.had_collected = status.mark_compacts > 0;
	isolate.epoch = ++isolates->last_epoch;
	bool may_be_successor = isolates->disposed_ns != 0 && isolates->disposed_ns + RESTLESS_NS > isolate.found_ns;
	if (status.state == STATE_MARK_COMPACT)
		isolate.stable_ns = UINT64_MAX;
	else if (may_be_successor || (isolate.had_collected && v8_isolates_are_restless(isolates, isolate.found_ns)))
		isolate.stable_ns = isolate.found_ns;
	return *vec_add(&isolates->all, xcopy(&isolate, sizeof(isolate)));
}

static struct v8_isolate *find_owner(struct v8_isolates *isolates, uint64_t page, uint64_t time_ns)
{
	uint64_t heap = heap_of_page(isolates->v8, page);
	vec_foreach(isolate, &isolates->all) {
		if ((*isolate)->heap != heap)
			continue;
		v8_isolate_poll(isolates, *isolate, time_ns);
		if (!(*isolate)->gone_ns)
			return *isolate;
	}
	return add_isolate(isolates, heap);
}

struct v8_isolate *v8_isolate_at(struct v8_isolates *isolates, uint64_t address, uint64_t time_ns)
{
	uint64_t page = page_of(address);
	struct v8_isolate *known = map_get_pointer(&isolates->by_page, page, 0);
	if (known)
		v8_isolate_poll(isolates, known, time_ns);
	if (known && !known->gone_ns)
		return known;
	if (map_get(&isolates->refused, page, 0) > time_ns)
		return known;
	uint64_t before_ns = now_ns();
	struct v8_isolate *owner = find_owner(isolates, page, time_ns);
	if (owner) {
		map_put_pointer(&isolates->by_page, page, 0, owner);
		return owner;
	}
	if (isolates->refused.count >= MAX_REFUSALS)
		map_clear(&isolates->refused);
	map_put(&isolates->refused, page, 0, before_ns);
	return known;
}

void v8_isolates_remove(struct v8_isolates *isolates, struct v8_isolate *isolate)
{
	map_retain(&isolates->by_page, map_slot_pointer(it) != isolate);
	vec_remove_value(&isolates->all, isolate);
	free(isolate);
}

void v8_isolates_clear(struct v8_isolates *isolates)
{
	vec_foreach(isolate, &isolates->all)
		free(*isolate);
	vec_free(&isolates->all);
	map_clear(&isolates->by_page);
	map_clear(&isolates->refused);
}
