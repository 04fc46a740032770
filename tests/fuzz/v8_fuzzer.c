/* Fuzzes the reader of V8's heap. The input is a list of steps, each of which changes the heap of made_up_v8.h, counts
 * a collection, looks up an address, changes a builtin or a word of a stack, or unwinds that stack. */
#include "tests/fuzz/fuzz.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/code_window.h"
#include "tests/unit/made_up_builtins.h"

#define MAX_STEPS 256
#define STACK_WORDS 32
#define IS_FOR_STACK 8 /* a bit of a step's action */

struct step {
	uint8_t action, byte;
	uint16_t target, source; /* offsets among the objects */
};

static void check(const struct made_up_v8 *v8, uint32_t location)
{
	const struct catalog *catalog = &v8->context.catalog;
	if (location == NO_LOCATION)
		return;
	const struct location *row = &catalog->locations.items[location];
	const struct code *code = catalog->codes.items[row->code];
	assert(row->offset < MAX(code->size, 1) && code->size <= MAX_CODE_BYTES &&
	       code->data.count <= code_bytes_to_copy(code));
	for (size_t i = 0; i < code->line_offsets.count; i++)
		assert(code->line_offsets.items[i] < code->size &&
		       (i == 0 || code->line_offsets.items[i] > code->line_offsets.items[i - 1]));
	assert(!strchr(made_up_v8_describe(v8, location), '\033'));
}

static void collect_catalog(struct made_up_v8 *v8, uint32_t kept)
{
	struct marks marks;
	marks_init(&marks, &v8->context.catalog);
	if (kept != NO_LOCATION)
		marks_keep_location(&marks, kept);
	v8_locator_collect(&v8->locator, &marks);
	made_up_builtins_collect(v8->process->runtime_states[0], &marks);
	marks_sweep(&marks);
}

static void take_step(struct made_up_v8 *v8, struct step step)
{
	uint64_t size = v8->free - MADE_UP_OBJECTS;
	uint64_t target = MADE_UP_OBJECTS + step.target % size, source = MADE_UP_OBJECTS + step.source % size;
	uint64_t word = step.byte % 2 ? source / 8 * 8 + step.byte % 4 : v8_read_word(&v8->locator.v8, source / 8 * 8);
	switch (step.action % 8) {
	case 0:
		made_up_v8_write(v8, target, &step.byte, 1);
		break;
	case 1:
		made_up_v8_write(v8, target / 8 * 8, &word, sizeof(word));
		break;
	case 2:
		made_up_v8_write(v8, MADE_UP_ISOLATE + 0x100 + step.target % 4 * 8, &word, sizeof(word));
		break;
	case 3:
		made_up_v8_collect(v8, step.byte % 2);
		break;
	case 4:
		check(v8, v8_locate_code(&v8->locator, target, now_ns() - step.source, step.byte % 2));
		break;
	case 5:
		check(v8, v8_locate_bytecode(&v8->locator, target, (int8_t)step.byte, source, now_ns()));
		break;
	case 6:
		v8_peek_code(&v8->locator, target, now_ns());
		break;
	default:
		collect_catalog(v8, v8_locate_code(&v8->locator, target, now_ns(), true));
	}
}

/* A word of a kind that an unwinder acts on. */
static uint64_t make_word(const struct made_up_v8 *v8, uint8_t kind, uint16_t number)
{
	const uint64_t words[] = { MADE_UP_STACK + number % STACK_WORDS * 8ULL,
				   MADE_UP_TEXT + number,
				   MADE_UP_AFTER_DISPATCH,
				   MADE_UP_OBJECTS + number,
				   v8->turbofan + number % MADE_UP_CODE_BYTES,
				   MADE_UP_BASE + V8_PAGE_BYTES + number,
				   v8->bytecode_array,
				   (uint64_t)number << 32 };
	return words[kind % ARRAY_SIZE(words)];
}

static void take_stack_step(struct made_up_builtins *builtins, uint64_t stack[STACK_WORDS], struct step step)
{
	const struct made_up_v8 *v8 = builtins->v8;
	struct registers registers = { 0 };
	size_t offset = (step.target + (size_t)step.source * 64) % MADE_UP_FILE_BYTES;
	switch (step.action % 4) {
	case 0:
		/* A table that has been read points to the file's names, which a real file keeps too. */
		if (!v8->image.builtins || offset <= MADE_UP_HANDLER - MADE_UP_TEXT)
			builtins->bytes[offset] = step.byte;
		break;
	case 1:
		for (size_t i = 0; i < REGISTER_COUNT; i++)
			registers.values[i] = stack[i];
		registers.values[REGISTER_FP] = make_word(v8, 0, step.target);
		registers.values[REGISTER_PC] = make_word(v8, step.byte, step.source);
		made_up_builtins_unwind(builtins, registers, cursor_of(stack, STACK_WORDS * sizeof(*stack)));
		assert(builtins->locations.count < v8->context.limits.frames);
		vec_foreach(location, &builtins->locations)
			check(v8, *location);
		break;
	default:
		stack[step.target % STACK_WORDS] = make_word(v8, step.byte, step.source);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(made_up_v8_freep) struct made_up_v8 *v8 = made_up_v8_new();
	_cleanup_(made_up_builtins_freep) struct made_up_builtins *builtins = made_up_builtins_new(v8);
	uint64_t stack[STACK_WORDS] = { 0 };
	struct cursor input = cursor_of(data, size);
	struct step step;
	for (int i = 0; i < MAX_STEPS && cursor_read(&input, &step) == 0; i++)
		if (step.action & IS_FOR_STACK)
			take_stack_step(builtins, stack, step);
		else
			take_step(v8, step);
	check(v8, v8_locate_bytecode(&v8->locator, v8->bytecode_array, 6, 0, now_ns()));
	check(v8, v8_locate_code(&v8->locator, v8->sparkplug + 32, now_ns(), false));
	uint32_t inlined = v8_locate_code(&v8->locator, v8->turbofan + 16, now_ns(), false);
	check(v8, inlined);
	/* The unchanged heap must resolve fully; otherwise its changes would never reach the parsers. */
	assert(size >= sizeof(step) || streq(made_up_v8_describe(v8, inlined), "turbofan inner:3:2 < outer:5:3"));
	return 0;
}
