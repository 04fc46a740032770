#include "tests/unit/test.h"

#include <jansson.h>

#include "client/analysis/alignment/alignment.h"
#include "client/render/diff/aligned_listing.h"
#include "common/text.h"
#include "tests/unit/replay.h"

/* Machine code that is never run. HOT marks the instructions that get a sample. */
#define CODE(name, text) \
	extern const char *const name##_samples[]; \
	__asm__(".pushsection .data\n.balign 8\n.globl " #name "_samples\n" #name "_samples:\n.popsection\n" \
		".pushsection .text\n.type " #name ", @function\n" #name ":\n" text "\n.size " #name ", . - " #name \
		"\n.popsection\n.pushsection .data\n.quad 0\n.popsection\n")
#define HOT "99: .pushsection .data; .quad 99b; .popsection;"
#define LOOP(body) "1:" HOT body "; dec %ecx; jnz 1b;"

struct pair {
	struct view view;
	struct profile *profiles[2];
	struct analysis *analyses[2];
	struct alignment *alignment;
};

static void pair_free(struct pair *pair)
{
	alignment_free(pair->alignment);
	for (int side = 0; side < 2; side++) {
		analysis_free(pair->analyses[side]);
		profile_free(pair->profiles[side]);
	}
	free(pair);
}

DEFINE_CLEANUP(struct pair *, pair_free)

/* Each side costs 1000. */
static struct pair *pair_new(const char *const *before, const char *const *after)
{
	struct pair *pair = xcopy(&(struct pair){ VIEW_DEFAULTS }, sizeof(*pair));
	struct version_run runs[2];
	struct version_source sources[2];
	for (int side = 0; side < 2; side++) {
		_cleanup_vec_ byte_vec bytes = { 0 };
		struct resolver *resolver = replay_begin("main");
		for (const char *const *sample = side ? after : before; *sample; sample++)
			replay_sample(resolver, 0, (uintptr_t)*sample, 1);
		replay_end(resolver, NS_PER_S, &bytes);
		pair->profiles[side] = replay_open(cursor_of(bytes.items, bytes.count), 1);
		const struct analysis *analysis = pair->analyses[side] =
			analysis_new(pair->profiles[side], &pair->view);
		runs[side] = (struct version_run){ analysis, 1000 };
		sources[side] = (struct version_source){ &runs[side], 1, analysis, analysis->regions.items[0].code };
		assert_true(alignment_accepts(profile_code(pair->profiles[side], sources[side].code)));
	}
	pair->alignment = alignment_new(sources);
	return pair;
}

/* Every instruction of each version is in exactly one row, and those of the later one are in order. */
static void expect_complete(const struct alignment *alignment)
{
	for (int side = 0; side < 2; side++) {
		const struct code_version *version = &alignment->versions[side];
		_cleanup_free_ bool *is_seen = xcalloc(version->instructions.count, sizeof(bool));
		size_t count = 0;
		vec_foreach(row, &alignment->rows) {
			if (!row->sides[side])
				continue;
			size_t index = (size_t)(row->sides[side] - version->instructions.items);
			assert_false(is_seen[index]);
			assert_true(side == 0 || index == count);
			is_seen[index] = true;
			count++;
		}
		assert_int_equal(count, version->instructions.count);
	}
}

/* `marks` has a character for each row but padding: = same, ~ renamed, m moved, ! changed, + added, - removed.
 * NULL stands for any. `messages` has the loop's changes, each with a newline. */
static void expect(const char *const *before, const char *const *after, const char *marks, const char *messages)
{
	_cleanup_(pair_freep) struct pair *pair = pair_new(before, after);
	expect_complete(pair->alignment);
	_cleanup_vec_ VEC(char) found = { 0 };
	vec_foreach(row, &pair->alignment->rows) {
		char mark = "=!+-"[row->change];
		if (mark == '=' && (row->is_moved || row->is_renamed))
			mark = row->is_moved ? 'm' : '~';
		if (!row->is_padding)
			vec_add(&found, mark);
	}
	vec_add(&found, '\0');
	if (marks)
		assert_string_equal(found.items, marks);

	found.count = 0;
	vec_foreach(change, &pair->alignment->loop_changes) {
		vec_append(&found, change->message, strlen(change->message));
		vec_add(&found, '\n');
	}
	vec_add(&found, '\0');
	assert_string_equal(found.items, messages);
}

CODE(first_callee, "ret");
CODE(second_callee, "nop; ret");

#define SCALE(factor) LOOP("imul $" factor ",%eax,%eax; add first_callee_samples(%rip),%eax; call first_callee") "ret"
CODE(times_3, SCALE("3"));
CODE(times_3_padded, ".nops 7;" SCALE("3"));
CODE(times_500, ".nops 3;" SCALE("500"));

TEST(alignment_ignores_addresses_and_padding)
{
	expect(times_3_samples, times_3_padded_samples, "======", "");
	expect(times_3_samples, times_500_samples, "!=====", "");
}

CODE(plain, LOOP("add %eax,8(%rdi); xor %edx,%edx") "ret");
CODE(renamed, LOOP("add %r9d,8(%rsi); xor %ebx,%ebx") "ret");
CODE(wider, LOOP("add %rax,8(%rdi); xor %edx,%edx") "ret");
CODE(other_field, LOOP("add %eax,12(%rdi); xor %edx,%edx") "ret");
CODE(not_zeroed, LOOP("add %eax,8(%rdi); xor %ebx,%edx") "ret");
CODE(atomic, LOOP("lock add %eax,8(%rdi); xor %edx,%edx") "ret");
CODE(spilled, LOOP("add %eax,8(%rsp); xor %edx,%edx") "ret");
CODE(dividing, LOOP("add %eax,8(%rdi); xor %edx,%edx; div %esi") "ret");

TEST(alignment_ignores_registers_only_if_nothing_else_differs)
{
	expect(plain_samples, renamed_samples, "~~===", "");
	expect(plain_samples, wider_samples, "!====", "");
	expect(plain_samples, other_field_samples, "!====", "");
	expect(plain_samples, not_zeroed_samples, "=!===", "");
	expect(plain_samples, atomic_samples, "!====", "The loop's locked instructions went from 0 to 1.\n");
	expect(plain_samples, spilled_samples, "!====", "The loop's accesses to the stack went from 0 to 1.\n");
	expect(dividing_samples, plain_samples,
	       "==-===", "The loop's divisions went from 1 to 0.\nThe loop's instructions went from 5 to 4.\n");
}

#define CONSTANT(name, value) ".pushsection .rodata; .balign 8;" name ": .double " value "; .popsection;"
CODE(half, CONSTANT("2", "0.5") LOOP("mulsd 2b(%rip),%xmm0") "ret");
CODE(half_again, CONSTANT("2", "0.5") LOOP("mulsd 2b(%rip),%xmm0") "ret");
CODE(quarter, CONSTANT("2", "0.25") LOOP("mulsd 2b(%rip),%xmm0") "ret");

TEST(alignment_compares_constants_in_memory_by_value)
{
	expect(half_samples, half_again_samples, "====", "");
	expect(half_samples, quarter_samples, "!===", "");
}

#define BLOCK_A "2: neg %eax; shl %eax; not %eax; ret;"
#define BLOCK_B "3: bswap %eax; inc %eax; ret;"
CODE(a_then_b, HOT "js 2f; jz 3f; ret;" BLOCK_A BLOCK_B);
CODE(b_then_a, HOT "js 2f; jz 3f; ret;" BLOCK_B BLOCK_A);
CODE(crossed, HOT "js 3f; jz 2f; ret;" BLOCK_A BLOCK_B);

TEST(alignment_follows_blocks_that_move_and_jumps_that_lead_elsewhere)
{
	expect(a_then_b_samples, b_then_a_samples, "===mmm====", "");
	expect(a_then_b_samples, crossed_samples, "!!========", "");
}

#define SCALAR_SUM "addss (%rdi),%xmm0; add $4,%rdi"
CODE(scalar, LOOP(SCALAR_SUM) "ret");
CODE(narrow, LOOP("vaddps (%rdi),%xmm0,%xmm0; add $16,%rdi") "ret");
CODE(wide, LOOP("vaddps (%rdi),%ymm0,%ymm0; add $32,%rdi") "ret");
CODE(wide_with_tail, LOOP(HOT HOT "vaddps (%rdi),%ymm0,%ymm0;" HOT "add $32,%rdi") LOOP(SCALAR_SUM) "ret");
CODE(four_times,
     LOOP("addss (%rdi),%xmm0; addss 4(%rdi),%xmm0; addss 8(%rdi),%xmm0; addss 12(%rdi),%xmm0; add $16,%rdi") "ret");
CODE(straight, HOT SCALAR_SUM "; ret");

TEST(alignment_says_what_became_of_vectors_and_unrolling)
{
	expect(wide_with_tail_samples, scalar_samples, NULL,
	       "The loop is no longer vectorised: it computed in 256-bit vectors, and is now scalar.\n");
	expect(scalar_samples, narrow_samples, NULL,
	       "The loop is now vectorised: it was scalar, and now computes in 128-bit vectors.\n");
	expect(wide_samples, narrow_samples, "!!===", "The loop's widest vectors went from 256 to 128 bits.\n");
	expect(scalar_samples, four_times_samples, "=+++!===",
	       "The loop is unrolled more: an iteration has 4 times the same operations as before.\n"
	       "The loop's instructions went from 4 to 7.\n");
	expect(scalar_samples, straight_samples, "==--=", "The method no longer has a loop.\n");
}

CODE(calls_first, LOOP("call first_callee") "ret");
CODE(calls_second, LOOP("call second_callee") "ret");
CODE(calls_pointer, LOOP("call *%rbx") "ret");

TEST(alignment_names_the_calls_that_came_and_went)
{
	expect(calls_first_samples, calls_second_samples,
	       "!===", "The loop no longer calls first_callee.\nThe loop now calls second_callee.\n");
	/* The pointer may well lead to the same function. */
	expect(calls_first_samples, calls_pointer_samples, "!===", "");
}

#define COLD_LOOP(body) "1:" body "; dec %ecx; jnz 1b;"
#define VECTOR_SUM "addps (%rdi),%xmm0; add $16,%rdi"
CODE(hot_first, LOOP(VECTOR_SUM) COLD_LOOP(SCALAR_SUM) "ret");
CODE(hot_second, COLD_LOOP(VECTOR_SUM) LOOP(SCALAR_SUM) "ret");

TEST(alignment_finds_no_change_where_only_the_time_moved_to_another_loop)
{
	expect(hot_first_samples, hot_second_samples, "=========", "");
}

/* Of a "movabs" in code that is in no file. */
static enum alignment_change change_of_jit_immediate(uint64_t before, uint64_t after)
{
	struct profile_code code = { .size = 10, .isa = isa_host(), .message = &(Hotasm__Code)HOTASM__CODE__INIT };
	struct fingerprint prints[2];
	for (int side = 0; side < 2; side++) {
		uint8_t bytes[10] = { 0x48, 0xb8 };
		memcpy(bytes + 2, side ? &after : &before, sizeof(after));
		struct instruction instruction = { .bytes = cursor_of(bytes, code.size), .text = "movabs" };
		prints[side] = fingerprint_of(NULL, &code, &instruction);
	}
	return fingerprint_is_same(&prints[0], &prints[1]) ? ALIGNED_SAME : ALIGNED_CHANGED;
}

TEST(alignment_tells_the_pointers_of_a_jit_from_its_numbers)
{
	assert_int_equal(change_of_jit_immediate(0x7f3a12345678, 0x7fc9a02d8b60), ALIGNED_SAME);
	assert_int_equal(change_of_jit_immediate(10000000000, 20000000000), ALIGNED_CHANGED);
	assert_int_equal(change_of_jit_immediate(0x5deece66d, 0x5deece66f), ALIGNED_CHANGED);
	assert_int_equal(change_of_jit_immediate(0x9e3779b97f4a7c10, 0x9e3779b97f4a7c18), ALIGNED_CHANGED);
}

/* 20,000 instructions in one block. `pick` is an expression in the instruction's number. */
#define LONG(pick) \
	HOT ".set n, 0; .rept 20000; .set value, (" pick ") % 100 + 1; add $value,%ebx; .set n, n + 1; .endr; ret"
CODE(long_one, LONG("n"));
CODE(long_edited, LONG("n + 50 / (1 + (n - 7000) * (n - 7000) * 100)"));
CODE(long_other, LONG("n * n / 7"));

TEST(alignment_of_long_methods_is_exact_or_says_that_it_was_cut)
{
	_cleanup_(pair_freep) struct pair *edited = pair_new(long_one_samples, long_edited_samples);
	assert_int_equal(edited->alignment->counts[ALIGNED_CHANGED], 1);
	assert_int_equal(edited->alignment->counts[ALIGNED_SAME], 20000);
	assert_false(edited->alignment->is_cut);

	_cleanup_(pair_freep) struct pair *other = pair_new(long_one_samples, long_other_samples);
	assert_true(other->alignment->is_cut);
	expect_complete(other->alignment);
}

/* The bytes of a code are replaced by random ones, of instructions that are alike and of jumps among them. */
static void scramble(const struct profile_code *code)
{
	static const char *const pairs[] = { "\x01\xc3", "\x01\xd9", "\x29\xc3", "\x31\xc0", "\xff\xc9",
					     "\x66\x90", "\x75\xf6", "\x74\x08", "\xeb\x04", "\xc3\xcc" };
	for (size_t at = 0; at + 2 <= code->bytes.left; at += 2)
		memcpy((uint8_t *)code->bytes.at + at, pairs[test_random(ARRAY_SIZE(pairs))], 2);
}

CODE(room, HOT ".nops 40;" HOT ".nops 40;" HOT ".nops 40");

TEST(alignment_of_random_code_loses_nothing_and_finds_itself_unchanged)
{
	_cleanup_(pair_freep) struct pair *pair = pair_new(room_samples, room_samples);
	for (int round = 0; round < 500; round++) {
		struct version_run runs[2];
		struct version_source sources[2];
		for (int side = 0; side < 2; side++) {
			scramble(pair->alignment->versions[side].listing.code);
			struct analysis *analysis = analysis_new(pair->profiles[side], &pair->view);
			runs[side] = (struct version_run){ analysis, 0 };
			sources[side] = (struct version_source){ &runs[side], 1, analysis,
								 pair->alignment->versions[side].code };
		}
		struct alignment *alignment = alignment_new(sources);
		expect_complete(alignment);
		alignment_free(alignment);

		sources[1] = sources[0];
		alignment = alignment_new(sources);
		vec_foreach(row, &alignment->rows)
			assert_true(row->change == ALIGNED_SAME && !row->is_moved && !row->is_renamed);
		assert_int_equal(alignment->loop_changes.count, 0);
		alignment_free(alignment);
		for (int side = 0; side < 2; side++)
			analysis_free((struct analysis *)runs[side].analysis);
	}
}

TEST(a_long_callee_is_cut_between_characters)
{
	for (int blanks = 1020; blanks < 1024; blanks++) {
		_cleanup_free_ char *symbol = xasprintf("%*s性能", blanks, "f"), *name = fingerprint_function(symbol);
		assert_true(text_is_sanitized(name));
		assert_in_range(strlen(name), 1022, 1024);
	}
}

static char *write_cost(const void *context, double cost)
{
	return xasprintf("%.0f ns", cost);
}

static char *print(const struct pair *pair)
{
	char *text = NULL;
	size_t size;
	_cleanup_(short_names_freep) struct short_names *names = short_names_new(pair->profiles[1], &pair->view);
	struct page page = { open_memstream(&text, &size), pair->analyses[1]->summary, .names = names };
	aligned_listing_print(&page, pair->alignment, (struct cost_writer){ write_cost });
	fclose(page.out);
	return text;
}

static json_t *json_of(const struct pair *pair)
{
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	fputc('{', out);
	aligned_listing_write_json(pair->alignment, (struct cost_writer){ write_cost }, out);
	fputc('}', out);
	fclose(out);
	return json_loads(text, 0, NULL);
}

TEST(aligned_listing_shows_each_side_of_a_change_with_its_cost)
{
	_cleanup_(pair_freep) struct pair *pair = pair_new(times_3_samples, times_500_samples);
	_cleanup_free_ char *text = print(pair);
	assert_contains(text, "1 changed (from < to >), 0 added (+), 0 removed (-), 5 the same.");
	assert_contains(text, "\n<   1000 ns            +0x00  imul   $0x3,%eax,%eax");
	assert_contains(text, "\n>             1000 ns  +0x03  imul   $0x1f4,%eax,%eax");
	assert_contains(text, "  call   first_callee");
	assert_contains(text, "  jne    +0x3");

	json_t *report = json_of(pair);
	const char *change, *after;
	double cost;
	assert_int_equal(json_unpack(json_array_get(json_object_get(report, "listing"), 1), "{ss s{sF} s{ss}}",
				     "change", &change, "before", "cost", &cost, "after", "text", &after),
			 0);
	assert_string_equal(change, "changed");
	assert_string_equal(after, "imul   $0x1f4,%eax,%eax");
	assert_true(cost == 1000);
	json_decref(report);
}

TEST(aligned_listing_has_costs_though_the_first_run_has_no_sample)
{
	_cleanup_(pair_freep) struct pair *pair = pair_new(times_3_samples, times_3_samples);
	_cleanup_(profile_freep) struct profile *empty = replay_open(cursor_of("", 0), 1);
	_cleanup_(analysis_freep) struct analysis *unsampled = analysis_new(empty, &pair->view);
	struct version_run runs[] = { { unsampled, 0 }, { pair->analyses[0], 1000 } };
	struct version_source source = { runs, ARRAY_SIZE(runs), pair->analyses[0], pair->alignment->versions[0].code };
	_cleanup_(alignment_freep) struct alignment *alignment =
		alignment_new((struct version_source[]){ source, source });
	assert_true(alignment->has_cost);
}

CODE(hot_callee, HOT "ret");
CODE(calls_once, HOT "call hot_callee; ret");

TEST(aligned_listing_gives_what_a_call_costs_in_the_unit_of_the_rows)
{
	const char *callee = hot_callee_samples[0], *call = calls_once_samples[0];
	_cleanup_(pair_freep) struct pair *pair = pair_new((const char *[]){ call, call, call, callee, NULL },
							   (const char *[]){ call, call, call, callee, callee, NULL });
	_cleanup_free_ char *text = print(pair);
	assert_contains(text, "; self 400 ns from all callers (was 250 ns)");

	json_t *report = json_of(pair);
	const char *before, *after;
	assert_int_equal(json_unpack(json_array_get(json_object_get(report, "listing"), 0), "{s{ss} s{ss}}", "before",
				     "comment", &before, "after", "comment", &after),
			 0);
	assert_string_equal(before, "hot_callee, self 250 ns from all callers");
	assert_string_equal(after, "hot_callee, self 400 ns from all callers");
	json_decref(report);
}

CODE(warm_then_hot, ".rept 60;" HOT ".fill 8, 1, 0xf8; .endr;" HOT HOT HOT HOT HOT HOT "cpuid; ret");

TEST(aligned_listing_that_is_too_long_keeps_its_hottest_rows)
{
	_cleanup_(pair_freep) struct pair *pair = pair_new(warm_then_hot_samples, warm_then_hot_samples);
	pair->view.format = FORMAT_MARKDOWN;
	_cleanup_free_ char *text = print(pair);
	assert_contains(text, "cpuid");
	assert_contains(text, "909 ns    909 ns  ... 478 more, the same");
}

TEST(aligned_listing_fits_a_terminal_and_a_comment)
{
	_cleanup_(pair_freep) struct pair *pair = pair_new(long_one_samples, long_other_samples);
	pair->view.method_pattern = "long";
	pair->view.width = 60;
	_cleanup_free_ char *text = print(pair);
	assert_contains(text, " different\n");
	for (char *rest = text; rest;)
		assert_in_range(text_width(strsep(&rest, "\n")), 0, 60);

	pair->view.format = FORMAT_MARKDOWN;
	_cleanup_free_ char *markdown = print(pair);
	assert_contains(markdown, "the search for matches was cut short");
	assert_contains(markdown, "\n```diff\n");
	assert_true(ends_with(markdown, "\n```\n") && strlen(markdown) < 30000);
}
