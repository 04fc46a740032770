/* The capture of an interpreter's frames: root's check of a plan, the walk, and which samples may carry its result. */
#include "tests/unit/test.h"

#include "common/os/proc.h"
#include "daemon/capture_walk.h"
#include "daemon/sampler/events/capture_check.h"
#include "daemon/sampler/resolvers/signal_reader.h"
#include "daemon/sampler/targets/plan_binding.h"

/* The addresses of a made-up CPython 3.11. */
enum {
	BASE = 0x10000,
	KEY = BASE,
	THREAD = BASE + 0x100,
	THREAD_STATE = BASE + 0x600,
	CFRAMES = BASE + 0x700, /* 32 bytes each */
	CODES = BASE + 0x1000,  /* 256 bytes each */
	NAMES = BASE + 0x2000,  /* likewise */
	FRAMES = BASE + 0x3000, /* 128 bytes each */
	END = BASE + 0x20000,
};

struct memory {
	uint8_t bytes[END - BASE];
	unsigned reads, faults;
	struct capture_walk walk;
	struct captured_frame frames[MAX_CAPTURED_FRAMES];
};

CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address)
{
	struct memory *target = memory;
	target->reads++;
	if (address < BASE || address > END - size) {
		target->faults++;
		return -EFAULT;
	}
	memcpy(buffer, target->bytes + (address - BASE), size);
	return 0;
}

static struct capture_plan sound_plan(void)
{
	return (struct capture_plan){
		.key_address = KEY,
		.slots_pointer = CAPTURE_ABSENT,
		.first_slot = 0x318,
		.slot_bytes = 16,
		.state_frame = 56,
		.cframe_frame = 8,
		.cframe_previous = 16,
		.frame_bytes = 72,
		.frame_previous = 48,
		.frame_code = 32,
		.frame_instruction = 56,
		.frame_owner = 69,
		.frame_is_entry = 68,
		.frame_index = CAPTURE_ABSENT,
		.least_shim_owner = CAPTURE_ABSENT,
		.code_bytes = 144,
		.code_word = 72,
		.code_parts = { { 128, 16, 48, 2, 72 }, { CAPTURE_ABSENT }, { CAPTURE_ABSENT } },
	};
}

static void poke(struct memory *memory, uint64_t address, uint64_t value)
{
	memcpy(memory->bytes + (address - BASE), &value, sizeof(value));
}

static uint64_t frame_at(uint64_t depth)
{
	return FRAMES + 128 * depth;
}

/* Two functions call each other, and every third frame is the outermost of its call of the interpreter. */
static struct memory *make_chain(uint64_t depth)
{
	struct memory *memory = xcalloc(1, sizeof(*memory));
	memory->walk.plan = sound_plan();
	poke(memory, KEY, 1ULL << 32 | 1);
	poke(memory, THREAD + 0x318 + 16, THREAD_STATE);
	poke(memory, THREAD_STATE + 56, CFRAMES);
	poke(memory, CFRAMES + 8, FRAMES);
	for (uint64_t i = 0; i < 2; i++) {
		poke(memory, CFRAMES + 32 * i + 16, CFRAMES + 32);
		poke(memory, CODES + 256 * i + 128, NAMES + 256 * i);
		poke(memory, NAMES + 256 * i + 16, 1);
		poke(memory, NAMES + 256 * i + 32, 1 << 2 | 1 << 6);
		poke(memory, NAMES + 256 * i + 48, 'f' + i);
	}
	for (uint64_t i = 0; i < depth; i++) {
		poke(memory, frame_at(i) + 32, CODES + 256 * (i % 2));
		poke(memory, frame_at(i) + 48, i + 1 < depth ? frame_at(i + 1) : 0);
		poke(memory, frame_at(i) + 56, 1000 + i);
		poke(memory, frame_at(i) + 68, i % 3 == 2);
	}
	return memory;
}

static enum capture_state walk(struct memory *memory)
{
	memory->reads = memory->faults = 0;
	capture_begin(memory, &memory->walk, THREAD);
	while (capture_step(memory, &memory->walk, memory->frames))
		continue;
	return memory->walk.state;
}

static uint32_t first_stamp(struct memory *memory)
{
	return capture_stamp(memory, &memory->walk.buffer, &memory->walk.plan, CODES);
}

TEST(a_capture_has_each_frame_with_its_cframe_and_says_where_it_was_cut)
{
	_cleanup_free_ struct memory *memory = make_chain(5);
	assert_true(walk(memory) == CAPTURE_WHOLE && memory->walk.count == 5);
	for (uint64_t i = 0; i < 5; i++) {
		const struct captured_frame *frame = &memory->frames[i];
		assert_true(frame->code == CODES + 256 * (i % 2) && frame->instruction == 1000 + i);
		assert_true(frame->is_entry == (i == 2) && frame->address == (i <= 2 ? CFRAMES : CFRAMES + 32));
		assert_true(frame->stamp != 0 && (frame->stamp == first_stamp(memory)) == (i % 2 == 0));
	}
	poke(memory, KEY, 0);
	assert_true(walk(memory) == CAPTURE_WHOLE && memory->walk.count == 0);

	_cleanup_free_ struct memory *full = make_chain(MAX_CAPTURED_FRAMES);
	_cleanup_free_ struct memory *deep = make_chain(MAX_CAPTURED_FRAMES + 1);
	assert_true(walk(full) == CAPTURE_WHOLE && full->walk.count == MAX_CAPTURED_FRAMES);
	assert_true(walk(deep) == CAPTURE_CUT && deep->walk.count == MAX_CAPTURED_FRAMES);
}

TEST(a_stamp_changes_with_the_text_of_a_name_but_not_with_what_follows_it)
{
	_cleanup_free_ struct memory *memory = make_chain(1);
	uint32_t plain = first_stamp(memory);
	poke(memory, NAMES + 48, 'f' | 'x' << 8);
	assert_int_equal(first_stamp(memory), plain);
	poke(memory, NAMES + 48, 'g');
	assert_int_not_equal(first_stamp(memory), plain);

	/* 50 characters of two bytes each, of which the last changes. */
	poke(memory, NAMES + 16, 50);
	poke(memory, NAMES + 32, 2 << 2);
	uint32_t wide = first_stamp(memory);
	poke(memory, NAMES + 72 + 99, 1);
	assert_int_not_equal(first_stamp(memory), wide);
	poke(memory, CODES + 128, 8);
	assert_int_equal(first_stamp(memory), 0);
}

TEST(a_capture_stops_early_in_a_circle_and_at_wild_pointers)
{
	for (uint64_t length = 1; length <= 40; length++) {
		_cleanup_free_ struct memory *memory = make_chain(length);
		poke(memory, frame_at(length - 1) + 48, frame_at(test_random(length)));
		assert_int_equal(walk(memory), CAPTURE_BROKEN);
		assert_in_range(memory->walk.count, length, 3 * length);
	}
	_cleanup_free_ struct memory *memory = make_chain(200);
	for (uint64_t i = 0; i < 200; i++)
		poke(memory, frame_at(i) + 32, UINT64_MAX - 8 * i);
	poke(memory, frame_at(199) + 48, UINT64_MAX);
	assert_true(walk(memory) == CAPTURE_BROKEN && memory->walk.count == 200);
	assert_int_equal(memory->faults, MAX_CAPTURE_FAULTS + 1);
}

TEST(a_plan_with_any_offset_out_of_range_is_refused)
{
	struct capture_plan plan = sound_plan();
	plan.code_parts[1] = plan.code_parts[2] = plan.code_parts[0];
	assert_true(capture_plan_is_valid(&plan));
	for (size_t at = sizeof(plan.key_address); at < sizeof(plan); at += sizeof(uint16_t)) {
		struct capture_plan wrong = plan;
		memcpy((uint8_t *)&wrong + at, &(uint16_t){ MAX_CAPTURE_OFFSET }, sizeof(uint16_t));
		assert_false(capture_plan_is_valid(&wrong));
	}
	const uint64_t addresses[] = { 0, KEY + 1, 0xffffffff81000000 };
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		plan.key_address = addresses[i];
		assert_false(capture_plan_is_valid(&plan));
	}
}

TEST(whatever_plan_passes_the_check_costs_a_bounded_number_of_reads)
{
	_cleanup_free_ struct memory *memory = make_chain(MAX_CAPTURED_FRAMES + 1);
	unsigned passed = 0;
	for (int round = 0; round < 4000; round++) {
		struct capture_plan *plan = &memory->walk.plan;
		*plan = sound_plan();
		test_damage(&(byte_vec){ .items = (uint8_t *)plan, .count = sizeof(*plan) });
		if (!capture_plan_is_valid(plan))
			continue;
		passed++;
		assert_in_range(plan->frame_bytes, MAX(plan->frame_previous, plan->frame_code) + 8U,
				MAX_CAPTURE_FRAME_BYTES);
		assert_in_range(plan->code_bytes, plan->code_word + 4U, MAX_CAPTURE_CODE_BYTES);
		assert_true(capture_has_frames(walk(memory)) && memory->walk.count <= MAX_CAPTURED_FRAMES);
		assert_in_range(memory->reads, 1, 5 + 9 * MAX_CAPTURED_FRAMES);
		assert_in_range(memory->faults, 0, MAX_CAPTURE_FAULTS + 1);
	}
	assert_in_range(passed, 400, 3600);
}

TEST(a_plan_arrives_whole_between_signals_however_the_stream_is_cut)
{
	struct plan_message message = { SIGNAL_PLAN, SIGNAL_MEMORY_LIMIT, sound_plan() };
	uint8_t stream[3 + sizeof(message)] = { SIGNAL_WORKING, SIGNAL_PLAN };
	memcpy(stream + 2, &message, sizeof(message));
	stream[sizeof(stream) - 1] = SIGNAL_CAUGHT_UP;
	for (size_t step = 1; step <= sizeof(stream); step++) {
		struct signal_reader reader = { 0 };
		char seen[sizeof(stream) + 1] = "";
		struct cursor input = cursor_of(stream, sizeof(stream)), piece;
		while (input.left > 0 && cursor_take(&input, MIN(step, input.left), &piece) == 0)
			for (int signal; (signal = signal_reader_next(&reader, &piece)) >= 0;)
				seen[strlen(seen)] = (char)signal;
		assert_string_equal(seen, "wcu");
		assert_memory_equal(&reader.message, &message, sizeof(message));
	}
}

struct planned_backend {
	struct backend base;
	struct bound_plan by_pid[3];
};

static int set_plan(struct backend *base, pid_t pid, const struct bound_plan *bound)
{
	struct planned_backend *backend = (struct planned_backend *)base;
	if ((size_t)pid >= ARRAY_SIZE(backend->by_pid))
		return -E2BIG;
	backend->by_pid[pid] = bound ? *bound : (struct bound_plan){ 0 };
	return 0;
}

TEST(frames_go_only_to_the_program_whose_plan_they_followed)
{
	struct backend_ops ops = { BACKEND_BPF, .set_plan = set_plan };
	struct planned_backend backend = { { &ops } };
	struct plan_bindings all = { &backend.base, CAPTURE_NEEDS_ROOT };
	struct plan_binding parent = { 0 }, child = { 0 }, crowded_out = { 0 };
	struct capture_plan plan = sound_plan();
	assert_int_equal(plan_binding_set(&parent, &all, 1, &(struct capture_plan){ 0 }), -EINVAL);
	assert_int_equal(plan_binding_set(&parent, &all, 1, &plan), 0);
	assert_true(plan_binding_is_incomplete(&parent) && backend.by_pid[1].id == 0);
	plan_binding_complete(&parent, &all, 1, 0x7000);
	struct sample_capture capture = { backend.by_pid[1].id, CAPTURE_WHOLE }, none = { 0 };
	assert_int_equal(plan_binding_judge(&parent, &all, &none), CAPTURE_NO_PLAN);

	/* The child's resolver sends the plan again, which changes nothing. */
	plan_binding_inherit(&child, &parent, &all, 2, true);
	assert_int_equal(plan_binding_set(&child, &all, 2, &plan), 0);
	assert_int_equal(backend.by_pid[2].stack_start, 0x7000);
	assert_int_equal(plan_binding_judge(&child, &all, &capture), CAPTURE_WHOLE);
	plan_binding_inherit(&crowded_out, &parent, &all, 3, true);
	assert_int_equal(plan_binding_judge(&crowded_out, &all, &none), CAPTURE_FAILED);

	/* It execs the same program, at the same addresses. */
	plan_binding_clear(&child, &all, 2);
	assert_true(backend.by_pid[2].id == 0 && plan_binding_judge(&child, &all, &capture) == CAPTURE_NO_PLAN);
	assert_int_equal(plan_binding_set(&child, &all, 2, &plan), 0);
	plan_binding_complete(&child, &all, 2, 0x7000);
	assert_int_equal(plan_binding_judge(&child, &all, &capture), CAPTURE_NO_PLAN);

	/* The parent exits, and another process has its pid before its last samples have been drained. */
	plan_binding_withdraw(&parent, &all, 1);
	assert_true(backend.by_pid[1].id == 0 && plan_binding_judge(&parent, &all, &capture) == CAPTURE_WHOLE);
	backend.by_pid[1].id = 99;
	plan_binding_clear(&parent, &all, 1);
	assert_int_equal(backend.by_pid[1].id, 99);

	ops.set_plan = NULL;
	assert_int_equal(plan_binding_judge(&child, &all, &none), CAPTURE_NEEDS_ROOT);
}

TEST(a_stack_has_no_start_until_its_exec_has_loaded_the_program)
{
	for (unsigned code = 0; code < 2; code++) {
		_cleanup_free_ char *line =
			xasprintf("7 (a) R 1 7 7 0 -1 0 0 0 0 0 3 1 0 0 20 0 1 0 5 0 0 9 %u 0 7000 0 0\n", code);
		struct proc_stat stat;
		assert_int_equal(proc_parse_stat(cursor_of_text(line), &stat), 0);
		assert_int_equal(stat.stack_start, code ? 7000 : 0);
	}
}
