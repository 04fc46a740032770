#include "client/analysis/diff/inlining_changes.h"

#include "client/analysis/diff/only_value.h"
#include "client/analysis/names/stable_name.h"
#include "common/string_table.h"

/* With fewer samples than this, there is no time to speak of. */
#define MIN_SAMPLES 5
/* A method must lose this many standard deviations of its samples. A large program has thousands of methods. */
#define DEVIATIONS 4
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
	double approximate[2]; /* the share of it in code with approximate lines */
	uint32_t name;         /* in `call_names`, if it has such code */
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

/* A Java method, and the name of one that some code of it calls. */
struct call {
	uint32_t outer, name;
	double calling[2]; /* the share in the codes of `outer` that have the call */
	uint32_t last_code;
};

struct inlining_changes {
	const struct function_keys *keys;
	unsigned runs[2];
	VEC(struct method) methods; /* by key */
	VEC(struct pair) pairs;
	struct map pair_numbers; /* outer, inner -> 1 + an index of `pairs` */
	VEC(struct call) calls;
	struct map call_numbers; /* outer, name -> 1 + an index of `calls` */
	struct string_table call_names, build_ids;
	struct map has_build; /* build id, side */
	uint32_t codes_seen, addresses_seen;
};

/* The run that is being added. */
struct run {
	struct inlining_changes *changes;
	const struct summary *summary;
	int side;
	uint32_t *last_code; /* for each frame, the number of the last code in which it was met */
	uint32_t *names;     /* for each string that has been needed, its id in `call_names` */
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
	vec_free(&changes->calls);
	map_clear(&changes->call_numbers);
	string_table_clear(&changes->call_names);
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

/* Whether a code's lines and targets may leave out a method that it inlines or calls. */
static bool is_partial(const struct profile *profile, const struct profile_code *code)
{
	/* What a window of cold code does not inline or call, the rest of that code may. */
	if (code->whole)
		return true;
	return strstr(profile_string(profile, code->detail), UNANNOTATED_DETAIL) != NULL;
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
	if (!code->has_lines || is_partial(profile, code))
		method->unknown[run->side] += totals_share(totals, &run->summary->total, run->summary->main_event);

	const Hotasm__Code *message = profile_code_message(code);
	for (size_t i = 0; i < message->n_line_frames; i++) {
		for (uint32_t id = message->line_frames[i]; run->last_code[id] != number;) {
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

static uint32_t call_name(const struct run *run, uint32_t string)
{
	if (!run->names[string]) {
		_cleanup_free_ char *name = stable_name(profile_string(run->summary->profile, string));
		run->names[string] = string_table_add(&run->changes->call_names, name);
	}
	return run->names[string];
}

/* Only code with approximate lines needs its calls noted. It follows add_code(). */
static void add_calls(const struct run *run, const struct profile_code *code, const struct totals *totals)
{
	struct inlining_changes *changes = run->changes;
	double share = totals_share(totals, &run->summary->total, run->summary->main_event);
	uint32_t outer = key_of(run, code->method);
	struct method *method = &changes->methods.items[outer];
	method->name = call_name(run, run->summary->profile->data->method_names[code->method]);
	method->approximate[run->side] += code->bytes.left && !is_partial(run->summary->profile, code) ? share : 0;
	const Hotasm__Code *message = profile_code_message(code);
	for (size_t i = 0; i < message->n_target_names; i++) {
		uint32_t name = call_name(run, message->target_names[i]);
		if (!map_get(&changes->call_numbers, outer, name)) {
			vec_add(&changes->calls, { outer, name });
			map_put(&changes->call_numbers, outer, name, changes->calls.count);
		}
		struct call *call = &changes->calls.items[map_get(&changes->call_numbers, outer, name) - 1];
		call->calling[run->side] += call->last_code == changes->codes_seen ? 0 : share;
		call->last_code = changes->codes_seen;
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
		struct totals totals = summary_totals_at(run->summary, address);
		add_amount(run, &pair_at(changes, outer, inner)->inside[run->side], &totals);
	}
}

void inlining_changes_add(struct inlining_changes *changes, const struct summary *summary, int side)
{
	const struct profile *profile = summary->profile;
	_cleanup_free_ uint32_t *last_code = xcalloc(profile->frame_count + 1, sizeof(*last_code));
	_cleanup_free_ uint32_t *names = xcalloc(profile->strings.count, sizeof(*names));
	const struct run run = { changes, summary, side, last_code, names };
	changes->runs[side]++;
	const struct sampled_address *addresses = summary->sampled_addresses.items;
	for (size_t at = 0, count = summary->sampled_addresses.count; at < count;) {
		uint32_t id = addresses[at].code;
		const struct profile_code *code = profile_code(profile, id);
		struct totals totals = { 0 };
		for (; at < count && addresses[at].code == id; at++) {
			summary_add_address(&totals, summary, &addresses[at]);
			add_address(&run, code, &addresses[at]);
		}
		add_code(&run, code, &totals);
		if (code->has_approximate_lines)
			add_calls(&run, code, &totals);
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

/* The share by which a method's row is smaller on `side`, or 0 if that is less than a part of it or may be chance. */
static double lost_share(const struct inlining_changes *changes, const struct method *method, int side,
			 double least_part)
{
	double own = method->own[!side].share / changes->runs[!side];
	if (own <= 0)
		return 0;
	double part = 1 - method->own[side].share / changes->runs[side] / own;
	/* Of n samples, (1 - part) n are left. The variance of the difference is the sum of the two counts. */
	bool is_chance = part * part * (double)method->own[!side].samples < DEVIATIONS * DEVIATIONS * (2 - part);
	return part < least_part || is_chance ? 0 : own * part;
}

/* The share that left the inner method's row and is in the outer one's on `side`, or 0 if none can be shown to. */
static double moved_share(const struct inlining_changes *changes, const struct pair *pair, int side)
{
	const struct method *inner = &changes->methods.items[pair->inner];
	/* Approximate lines may give an inlined method none of its samples. */
	const struct amount *received = pair->is_approximate[side] ? &pair->holding[side] : &pair->inside[side];
	if (received->samples < MIN_SAMPLES)
		return 0;
	double gained = received->share / changes->runs[side];
	/* A caller that only calls may have no samples. Nothing then shows what it inlined, but for the loss itself. */
	bool is_caller_known = changes->methods.items[pair->outer].own[!side].samples > 0;
	double lost = lost_share(changes, inner, side, is_caller_known ? MIN_PART_MOVED : 1 - MIN_PART_MOVED);
	return gained >= lost * MIN_PART_RECEIVED ? MIN(lost, gained) : 0;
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

/* Notes on both rows that `inner` is inlined in `outer` on `side` only. */
static void offer_notes(struct inlining_changes *changes, uint32_t outer, uint32_t inner, int side,
			struct inlining_note note, double moved)
{
	note.change = side ? INLINING_NOW_INLINED : INLINING_NO_LONGER_INLINED;
	note.other = function_keys_name(changes->keys, outer);
	offer_note(&changes->methods.items[inner], note, moved);
	note.change = side ? INLINING_NOW_INLINES : INLINING_NO_LONGER_INLINES;
	note.other = function_keys_name(changes->keys, inner);
	offer_note(&changes->methods.items[outer], note, moved);
}

/* The share that left the row of `inner` and may be in its caller's on `side`, where the call is gone; or 0. */
static double inferred_share(const struct inlining_changes *changes, const struct call *call, uint32_t inner, int side)
{
	const struct method *caller = &changes->methods.items[call->outer], *callee = &changes->methods.items[inner];
	bool had_call = call->calling[!side] > caller->own[!side].share / 2;
	bool lacks_call = caller->approximate[side] - call->calling[side] > caller->own[side].share / 2;
	if (!had_call || !lacks_call || caller->own[side].samples < MIN_SAMPLES)
		return 0;
	double lost = lost_share(changes, callee, side, 1 - MIN_PART_MOVED);
	double gained = caller->own[side].share / changes->runs[side] - caller->own[!side].share / changes->runs[!side];
	return gained >= lost * MIN_PART_MOVED ? MIN(lost, gained) : 0;
}

static void find_vanished_calls(struct inlining_changes *changes)
{
	_cleanup_(map_clear) struct map keys = { 0 };
	for (uint32_t key = 1; key < changes->methods.count; key++)
		only_value_offer(&keys, changes->methods.items[key].name, 0, key);
	vec_foreach(call, &changes->calls) {
		uint32_t inner = call->name ? only_value_get(&keys, call->name, 0) : 0;
		uint64_t pair = map_get(&changes->pair_numbers, call->outer, inner);
		for (int side = 0; side < 2 && inner && inner != call->outer; side++) {
			bool is_in_lines = pair && is_inlined_only_on(changes, &changes->pairs.items[pair - 1], side);
			double moved = is_in_lines ? 0 : inferred_share(changes, call, inner, side);
			struct inlining_note note = { .share = moved, .is_approximate = true, .is_inferred = true };
			if (moved > 0)
				offer_notes(changes, call->outer, inner, side, note, moved);
		}
	}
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
			offer_notes(changes, pair->outer, pair->inner, side, note, moved);
		}
	}
	find_vanished_calls(changes);
}

struct inlining_note inlining_changes_note(const struct inlining_changes *changes, uint32_t key)
{
	return key < changes->methods.count ? changes->methods.items[key].note : (struct inlining_note){ 0 };
}
