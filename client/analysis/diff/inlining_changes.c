#include "client/analysis/diff/inlining_changes.h"

#include "common/string_table.h"

/* With fewer samples than this, there is no time to speak of. */
#define MIN_SAMPLES 5
/* The part of its own time that a method must lose for inlining to be said to explain its row. */
#define MIN_PART_MOVED 0.25
/* An inlined copy that has less than this part of the time that the method lost is not where that time went. */
#define MIN_PART_RECEIVED 0.05

/* A sum over the runs of a side. */
struct amount {
	double share;
	uint64_t samples;
};

struct method {
	struct amount own[2];  /* in its own compiled code, with all that is inlined there */
	double unknown[2];     /* the share of that in code without lines, which does not say what it inlines */
	uint32_t last_code;    /* the number of the last code that was found to inline it */
	uint32_t last_address; /* likewise, of the last sampled address */
	struct inlining_note note;
	double moved; /* the share that moved with note.other */
};

/* A method and another that some code of it inlines, at any depth. */
struct pair {
	uint32_t outer, inner;
	struct amount holding[2]; /* in the codes of `outer` that inline `inner` */
	struct amount inside[2];  /* in the instructions that came from `inner` */
	bool is_approximate[2];
	uint32_t build_id[2]; /* of the file that such a code is in, or 0 */
};

struct inlining_changes {
	const struct function_keys *keys;
	unsigned runs[2];
	VEC(struct method) methods; /* by key */
	VEC(struct pair) pairs;
	struct map pair_numbers; /* outer, inner -> 1 + an index of `pairs` */
	struct string_table build_ids;
	struct map has_build; /* build id, side */
	uint32_t codes_seen, addresses_seen;
};

/* The run that is being added. */
struct run {
	struct inlining_changes *changes;
	const struct summary *summary;
	int side;
	uint32_t *last_code; /* for each frame, the number of the last code in which it was met */
};

struct inlining_changes *inlining_changes_new(const struct function_keys *keys)
{
	struct inlining_changes *changes = xcalloc(1, sizeof(*changes));
	changes->keys = keys;
	return changes;
}

void inlining_changes_free(struct inlining_changes *changes)
{
	if (!changes)
		return;
	vec_free(&changes->methods);
	vec_free(&changes->pairs);
	map_clear(&changes->pair_numbers);
	string_table_clear(&changes->build_ids);
	map_clear(&changes->has_build);
	free(changes);
}

static uint32_t key_of(const struct run *run, uint32_t method)
{
	return function_keys_get(run->changes->keys, run->summary->profile, method);
}

static void add_amount(const struct run *run, struct amount *to, const struct totals *totals)
{
	to->share += totals_share(totals, &run->summary->total, run->summary->main_event);
	to->samples += totals->samples[run->summary->main_event];
}

static struct pair *pair_at(struct inlining_changes *changes, uint32_t outer, uint32_t inner)
{
	uint64_t number = map_get(&changes->pair_numbers, outer, inner);
	if (number)
		return &changes->pairs.items[number - 1];
	map_put(&changes->pair_numbers, outer, inner, changes->pairs.count + 1);
	return vec_add(&changes->pairs, { outer, inner });
}

/* Credits a code's samples to each method that it inlines, whether or not that one's instructions were sampled. */
static void add_code(const struct run *run, const struct profile_code *code, const struct totals *totals)
{
	struct inlining_changes *changes = run->changes;
	const struct profile *profile = run->summary->profile;
	uint32_t outer = key_of(run, code->method), number = ++changes->codes_seen;
	uint32_t build_id = string_table_add(&changes->build_ids, profile_string(profile, code->build_id));
	map_put(&changes->has_build, build_id, (uint64_t)run->side, build_id != 0);
	struct method *method = vec_at(&changes->methods, outer);
	add_amount(run, &method->own[run->side], totals);
	if (!code->has_lines)
		method->unknown[run->side] += totals_share(totals, &run->summary->total, run->summary->main_event);

	for (size_t i = 0; i < code->message->n_line_frames; i++) {
		for (uint32_t id = code->message->line_frames[i]; run->last_code[id] != number;) {
			run->last_code[id] = number;
			struct profile_frame frame = profile_frame(profile, id);
			uint32_t inner = key_of(run, frame.method);
			id = frame.parent;
			if (id == 0 || inner == outer || vec_at(&changes->methods, inner)->last_code == number)
				continue;
			changes->methods.items[inner].last_code = number;
			struct pair *pair = pair_at(changes, outer, inner);
			add_amount(run, &pair->holding[run->side], totals);
			pair->is_approximate[run->side] |= code->has_approximate_lines;
			pair->build_id[run->side] = build_id;
		}
	}
}

static void add_address(const struct run *run, const struct profile_code *code, const struct sampled_address *address)
{
	struct inlining_changes *changes = run->changes;
	const struct profile *profile = run->summary->profile;
	uint32_t outer = key_of(run, code->method), number = ++changes->addresses_seen;
	struct profile_frame frame = profile_frame(profile, profile_code_frame(code, address->offset));
	for (; frame.parent; frame = profile_frame(profile, frame.parent)) {
		uint32_t inner = key_of(run, frame.method);
		if (inner == outer || vec_at(&changes->methods, inner)->last_address == number)
			continue;
		changes->methods.items[inner].last_address = number;
		add_amount(run, &pair_at(changes, outer, inner)->inside[run->side], address->totals);
	}
}

void inlining_changes_add(struct inlining_changes *changes, const struct summary *summary, int side)
{
	const struct profile *profile = summary->profile;
	_cleanup_free_ uint32_t *last_code = xcalloc(profile->frame_count + 1, sizeof(*last_code));
	const struct run run = { changes, summary, side, last_code };
	changes->runs[side]++;
	const struct sampled_address *addresses = summary->sampled_addresses.items;
	for (size_t at = 0, count = summary->sampled_addresses.count; at < count;) {
		uint32_t id = addresses[at].code;
		const struct profile_code *code = profile_code(profile, id);
		struct totals totals = { 0 };
		for (; at < count && addresses[at].code == id; at++) {
			totals_add(&totals, addresses[at].totals);
			add_address(&run, code, &addresses[at]);
		}
		add_code(&run, code, &totals);
	}
}

/* Whether most of the outer method's time is in code that inlines the inner one on `side`, but not on the other. A JIT
 * compiles a method several times, and the short-lived versions do not count. */
static bool is_inlined_only_on(const struct inlining_changes *changes, const struct pair *pair, int side)
{
	const struct method *outer = &changes->methods.items[pair->outer];
	/* Both sides ran the same file, so that only the work can differ. */
	if (map_get(&changes->has_build, pair->build_id[side], (uint64_t)!side))
		return false;
	return pair->holding[side].share > outer->own[side].share / 2 &&
	       pair->holding[!side].share + outer->unknown[!side] <= outer->own[!side].share / 2;
}

/* The share that left the inner method's row and is in the outer one's on `side`, or 0 if none can be shown to. */
static double moved_share(const struct inlining_changes *changes, const struct pair *pair, int side)
{
	const struct method *inner = &changes->methods.items[pair->inner];
	/* Approximate lines may give an inlined method none of its samples. */
	const struct amount *received = pair->is_approximate[side] ? &pair->holding[side] : &pair->inside[side];
	if (inner->own[!side].samples < MIN_SAMPLES || received->samples < MIN_SAMPLES)
		return 0;
	double own = inner->own[!side].share / changes->runs[!side];
	double lost = own - inner->own[side].share / changes->runs[side];
	double gained = received->share / changes->runs[side];
	/* A caller that only calls may have no samples. Nothing then shows what it inlined, but for the loss itself. */
	bool is_caller_known = changes->methods.items[pair->outer].own[!side].samples > 0;
	double least_part = is_caller_known ? MIN_PART_MOVED : 1 - MIN_PART_MOVED;
	return lost >= own * least_part && gained >= lost * MIN_PART_RECEIVED ? MIN(lost, gained) : 0;
}

static void offer_note(struct method *method, struct inlining_note note, double moved)
{
	bool is_alike = method->note.change == note.change;
	if (moved <= method->moved) {
		method->note.more += is_alike;
		return;
	}
	note.more = is_alike ? method->note.more + 1 : 0;
	method->note = note;
	method->moved = moved;
}

void inlining_changes_find(struct inlining_changes *changes)
{
	vec_foreach(pair, &changes->pairs) {
		for (int side = 0; side < 2; side++) {
			double moved = is_inlined_only_on(changes, pair, side) ? moved_share(changes, pair, side) : 0;
			if (moved <= 0)
				continue;
			struct inlining_note note = { .share = pair->inside[side].share / changes->runs[side],
						      .is_approximate = pair->is_approximate[side] };
			note.change = side ? INLINING_NOW_INLINED : INLINING_NO_LONGER_INLINED;
			note.other = function_keys_name(changes->keys, pair->outer);
			offer_note(&changes->methods.items[pair->inner], note, moved);
			note.change = side ? INLINING_NOW_INLINES : INLINING_NO_LONGER_INLINES;
			note.other = function_keys_name(changes->keys, pair->inner);
			offer_note(&changes->methods.items[pair->outer], note, moved);
		}
	}
}

struct inlining_note inlining_changes_note(const struct inlining_changes *changes, uint32_t key)
{
	return key < changes->methods.count ? changes->methods.items[key].note : (struct inlining_note){ 0 };
}
