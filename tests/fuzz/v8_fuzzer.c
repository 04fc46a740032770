/* Fuzzes the reader of V8's heap. The input is a list of steps, each of which changes the heap of made_up_v8.h, counts
 * a collection, or looks up an address. */
#include "tests/fuzz/fuzz.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/code_window.h"
#include "tests/unit/made_up_v8.h"

#define MAX_STEPS 256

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(made_up_v8_freep) struct made_up_v8 *v8 = made_up_v8_new();
	struct cursor input = cursor_of(data, size);
	struct step step;
	for (int i = 0; i < MAX_STEPS && cursor_read(&input, &step) == 0; i++)
		take_step(v8, step);
	check(v8, v8_locate_bytecode(&v8->locator, v8->bytecode_array, 6, 0, now_ns()));
	check(v8, v8_locate_code(&v8->locator, v8->sparkplug + 32, now_ns(), false));
	uint32_t inlined = v8_locate_code(&v8->locator, v8->turbofan + 16, now_ns(), false);
	check(v8, inlined);
	/* The unchanged heap must resolve fully; otherwise its changes would never reach the parsers. */
	assert(size >= sizeof(step) || streq(made_up_v8_describe(v8, inlined), "turbofan inner:3:2 < outer:5:3"));
	return 0;
}
