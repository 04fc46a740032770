#include "tests/unit/test.h"

#include "client/analysis/method_tree.h"
#include "client/render/render.h"
#include "common/text.h"
#include "tests/unit/replay.h"

#define LETTERS 26
#define MAX_ROWS 8192

/* A stack has a letter for each frame, from the root. A capital is that method inlined, and z is "[unknown]". */
struct stack {
	const char *letters;
	uint64_t samples;
	uint32_t event;
};

static uint32_t method_of(char letter)
{
	return (uint32_t)((letter | 0x20) - 'a' + 1);
}

/* Method, string and code number N all belong to the Nth letter. Each sample weighs 10. */
static struct profile *make_profile(const struct stack *stacks, size_t count, bool has_stacks, size_t event_count)
{
	static uint32_t zeroes[MAX_ROWS], ids[MAX_ROWS], frame_methods[MAX_ROWS], frame_parents[MAX_ROWS],
		location_codes[MAX_ROWS], location_frames[MAX_ROWS], stack_parents[MAX_ROWS], count_stacks[MAX_ROWS],
		count_events[MAX_ROWS];
	static uint64_t samples[MAX_ROWS], weights[MAX_ROWS];
	for (uint32_t id = 0; id < MAX_ROWS; id++)
		ids[id] = id;
	_cleanup_vec_ byte_vec strings = { 0 };
	vec_add(&strings, 0);
	for (char name[] = "a"; name[0] < 'z'; name[0]++)
		vec_append(&strings, name, sizeof(name));
	vec_append(&strings, "[unknown]", sizeof("[unknown]"));
	Hotasm__Code codes[LETTERS + 1], *code_pointers[LETTERS + 1];
	for (uint32_t id = 0; id <= LETTERS; id++) {
		codes[id] = (Hotasm__Code)HOTASM__CODE__INIT;
		codes[id].method = id;
		code_pointers[id] = &codes[id];
	}

	/* Stacks with the same first letters share rows. A stack row has the id of its location. */
	_cleanup_(map_clear) struct map known = { 0 };
	uint32_t frames = 1, rows = 1;
	for (size_t i = 0; i < count; i++) {
		uint32_t parent = 0;
		for (const char *letter = stacks[i].letters; *letter;) {
			size_t length = 1 + strspn(letter + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
			uint32_t row = (uint32_t)map_get(&known, parent, hash_bytes(letter, length));
			if (!row) {
				assert_true(frames + length < MAX_ROWS);
				for (size_t j = 0; j < length; j++, frames++) {
					frame_methods[frames] = method_of(letter[j]);
					frame_parents[frames] = j ? frames - 1 : 0;
				}
				row = rows++;
				location_codes[row] = method_of(*letter);
				location_frames[row] = frames - 1;
				stack_parents[row] = parent;
				map_put(&known, parent, hash_bytes(letter, length), row);
			}
			parent = row;
			letter += length;
		}
		count_stacks[i] = parent;
		count_events[i] = stacks[i].event;
		samples[i] = stacks[i].samples;
		weights[i] = 10 * stacks[i].samples;
	}

	Hotasm__Process process = HOTASM__PROCESS__INIT, *processes[] = { &process };
	Hotasm__Thread thread = HOTASM__THREAD__INIT, *threads[] = { &thread };
	Hotasm__Warning caveat = HOTASM__WARNING__INIT, *caveats[] = { &caveat };
	Hotasm__Event event = HOTASM__EVENT__INIT, *events[] = { &event, &event };
	Hotasm__Profile message = HOTASM__PROFILE__INIT;
	message.strings = (ProtobufCBinaryData){ strings.count, strings.items };
	message.elapsed_ns = message.bucket_ns = NS_PER_S;
	message.has_stacks = has_stacks;
#define set_column(name, values, length) (message.name = (values), message.n_##name = (length))
	set_column(events, events, event_count);
	set_column(processes, processes, 1);
	set_column(threads, threads, 1);
	set_column(caveats, caveats, 1);
	set_column(codes, code_pointers, LETTERS + 1);
	set_column(method_names, ids, LETTERS + 1);
	set_column(method_signatures, zeroes, LETTERS + 1);
	set_column(frame_methods, frame_methods, frames);
	set_column(frame_files, zeroes, frames);
	set_column(frame_lines, zeroes, frames);
	set_column(frame_bytecodes, (int32_t *)zeroes, frames);
	set_column(frame_parents, frame_parents, frames);
	set_column(location_codes, location_codes, rows);
	set_column(location_offsets, zeroes, rows);
	set_column(location_frames, location_frames, rows);
	set_column(stack_locations, ids, rows);
	set_column(stack_parents, stack_parents, rows);
	set_column(count_buckets, zeroes, count);
	set_column(count_threads, zeroes, count);
	set_column(count_events, count_events, count);
	set_column(count_stacks, count_stacks, count);
	set_column(count_samples, samples, count);
	set_column(count_weights, weights, count);
	_cleanup_free_ uint8_t *bytes = xcalloc(hotasm__profile__get_packed_size(&message), 1);
	struct profile *profile = replay_open(cursor_of(bytes, hotasm__profile__pack(&message, bytes)), event_count);
	assert_non_null(profile);
	return profile;
}

static char *show_tree(const struct profile *profile, struct view view)
{
	view.sections = SECTION_TREE;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	render(profile, &view, out);
	fclose(out);
	return text;
}

static const struct stack recursive[] = { { "mababc", 20 }, { "mabac", 30 }, { "mab", 5 },
					  { "mfffI", 25 },  { "mfI", 15 },   { "msI", 5 } };

TEST(the_tree_folds_recursion_marks_inlining_and_accounts_for_what_it_prunes)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(recursive, ARRAY_SIZE(recursive), true, 1);
	_cleanup_free_ char *text = show_tree(profile, VIEW_DEFAULTS);
	assert_contains(text, "   total    self  pruned  folded\n"
			      " 100.00%                          <all>\n"
			      " 100.00%           5.00%          └ m\n"
			      "  55.00%                            ├ a  [recursive]\n"
			      "  55.00%   5.00%          30.00%    │ ├ b\n"
			      "  20.00%  20.00%                    │ │ └ c\n"
			      "  30.00%  30.00%                    │ └ c\n"
			      "  40.00%                            └ f  [recursive]\n"
			      "  40.00%  40.00%                      └ i  [inlined]\n");
}

TEST(a_method_that_is_only_inlined_has_callers_and_a_recursive_one_counts_once)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(recursive, ARRAY_SIZE(recursive), true, 1);
	struct view view = VIEW_DEFAULTS;
	view.method_pattern = "i";
	_cleanup_free_ char *inlined = show_tree(profile, view);
	assert_contains(inlined, "  45.00%          i  [inlined]\n"
				 "  40.00%          ├ f  [recursive]\n"
				 "  40.00%          │ └ m\n"
				 "   5.00%          └ s\n");
	view.method_pattern = "b";
	_cleanup_free_ char *mutual = show_tree(profile, view);
	assert_contains(mutual, "  55.00%   5.00%                  b  [recursive]\n"
				"  50.00%                  20.00%  ├ a\n"
				"  30.00%  30.00%                  │ └ c\n"
				"  20.00%  20.00%                  └ c\n");
	view.method_pattern = "nothing";
	_cleanup_free_ char *none = show_tree(profile, view);
	assert_contains(none, "No method in any stack matches --method");
}

TEST(a_tree_without_stacks_says_what_to_record)
{
	_cleanup_(profile_freep) struct profile *profile = make_profile(&(struct stack){ "a", 1 }, 1, false, 1);
	_cleanup_free_ char *text = show_tree(profile, VIEW_DEFAULTS);
	assert_contains(text, "Record with --stacks");
}

TEST(each_event_has_a_tree_and_unknown_code_is_no_recursion)
{
	const struct stack stacks[] = { { "zaz", 1, 0 }, { "b", 1, 1 } };
	_cleanup_(profile_freep) struct profile *profile = make_profile(stacks, ARRAY_SIZE(stacks), true, 2);
	_cleanup_free_ char *text = show_tree(profile, VIEW_DEFAULTS);
	assert_contains(text, " 100.00% 100.00%              └ [unknown]\n....");
	assert_contains(text, "<all>\n 100.00% 100.00%          └ b\n....");
}

/* The node of a stack, found the slow way. It also adds the weight, once, to each node that the stack passes. */
static uint32_t follow(const struct method_tree *tree, const char *letters, uint64_t weight, uint64_t *total)
{
	const struct method_node *nodes = tree->nodes.items;
	_cleanup_free_ bool *is_passed = xcalloc(tree->nodes.count, sizeof(*is_passed));
	uint32_t at = 0;
	for (; *letters; letters++) {
		uint32_t next = at;
		while (next && nodes[next].method != method_of(*letters))
			next = nodes[next].parent;
		if (!next)
			next = nodes[at].first_child;
		while (next && nodes[next].method != method_of(*letters))
			next = nodes[next].next_sibling;
		assert_int_not_equal(next, 0);
		total[next] += is_passed[next] ? 0 : weight;
		is_passed[next] = true;
		at = next;
	}
	return at;
}

enum direction {
	FROM_ROOTS,
	TO_CALLEES,
	TO_CALLERS
};

/* The part of a stack that a tree has, in that tree's order. The method is a. */
static char *part_of(const char *letters, enum direction direction)
{
	if (direction != TO_CALLERS)
		return xstrdup(letters + (direction == TO_CALLEES ? strcspn(letters, "aA") : 0));
	char *part = xcalloc(strlen(letters) + 1, 1), *end = part;
	for (size_t i = strlen(letters); i-- > 0;)
		if (end > part || method_of(letters[i]) == 1)
			*end++ = letters[i];
	return part;
}

static void assert_tree_of(const struct method_tree *tree, const struct stack *stacks, size_t count,
			   enum direction direction)
{
	static uint64_t self[MAX_ROWS], net[MAX_ROWS], total[MAX_ROWS];
	for (size_t id = 0; id < tree->nodes.count; id++)
		self[id] = net[id] = total[id] = 0;
	for (const struct stack *stack = stacks; stack < stacks + count; stack++) {
		_cleanup_free_ char *part = part_of(stack->letters, direction);
		uint32_t end = follow(tree, part, 10 * stack->samples, total);
		self[end] += 10 * stack->samples;
		for (; end; end = tree->nodes.items[end].parent)
			net[end] += 10 * stack->samples;
	}
	for (size_t id = 1; id < tree->nodes.count; id++) {
		assert_int_equal(tree->nodes.items[id].self.weight, self[id]);
		assert_int_equal(tree->nodes.items[id].net.weight, net[id]);
		assert_int_equal(tree->nodes.items[id].total.weight, total[id]);
	}
	_cleanup_vec_ method_row_vec rows = { 0 };
	method_tree_prune(tree, 0, (double)test_random(30) / 100, 1, &rows);
	uint64_t accounted = 0;
	vec_foreach(row, &rows)
		accounted += row->node->self.weight + row->pruned.weight;
	assert_int_equal(accounted, tree->nodes.items[0].total.weight);
}

TEST(random_stacks_fold_as_they_do_one_by_one_and_the_text_fits)
{
	enum {
		STACKS = 60,
		DEPTH = 60
	};
	for (int round = 0; round < 50; round++) {
		char letters[STACKS][DEPTH + 1] = { 0 };
		struct stack stacks[STACKS];
		uint64_t alphabet = 2 + test_random(LETTERS - 2);
		for (size_t i = 0; i < STACKS; i++) {
			const char *earlier = letters[test_random(i + 1)];
			size_t length = 1 + test_random(DEPTH), shared = strlen(earlier);
			for (size_t j = 0; j < length; j++) {
				char fresh = (char)((j > 0 && test_random(3) == 0 ? 'A' : 'a') + test_random(alphabet));
				letters[i][j] = (char)(j < shared && j < length * 3 / 4 ? earlier[j] : fresh);
			}
			stacks[i] = (struct stack){ letters[i], 1 + test_random(100) };
		}
		_cleanup_(profile_freep) struct profile *profile = make_profile(stacks, STACKS, true, 1);
		struct view view = VIEW_DEFAULTS;
		_cleanup_(analysis_freep) struct analysis *analysis = analysis_new(profile, &view);
		struct method_tree trees[3];
		method_tree_from_roots(&analysis->call_tree, 0, &trees[FROM_ROOTS]);
		method_tree_of_callees(&analysis->call_tree, 0, 1, &trees[TO_CALLEES]);
		method_tree_of_callers(&analysis->call_tree, 0, 1, &trees[TO_CALLERS]);
		for (enum direction direction = FROM_ROOTS; direction <= TO_CALLERS; direction++) {
			assert_tree_of(&trees[direction], stacks, STACKS, direction);
			method_tree_clear(&trees[direction]);
		}

		view.hot_threshold = 0;
		view.width = 64 + test_random(30);
		_cleanup_free_ char *text = show_tree(profile, view);
		char *rest = strstr(text, "<all>");
		assert_non_null(rest);
		for (char *line; (line = strsep(&rest, "\n")) && line[0] != '.';)
			assert_in_range(text_width(line), 1, view.width);
	}
}
