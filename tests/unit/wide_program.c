#include "tests/unit/wide_program.h"

#include "tests/unit/test.h"

void program_clear(struct program *program)
{
	catalog_clear(&program->catalog);
	epochs_clear(&program->epochs);
	vec_free(&program->processes);
	vec_free(&program->threads);
	profile_writer_free(program->writer);
	vec_free(&program->lengths);
}

static void add_instruction(struct program *program, struct code *code)
{
	static const struct {
		const char *opcode;
		uint8_t length;
	} forms[] = { { "\xe8", 5 }, { "\x48\xb8", 10 }, { "\x05", 5 },     { "\x48\x8b\x83", 7 },
		      { "\x50", 1 }, { "\x31\xc0", 2 },  { "\xc7\x43", 7 }, { "\xc3", 1 } };
	size_t at = code->data.count,
	       form = at + 10 > CODE_BYTES ? ARRAY_SIZE(forms) - 1 : test_random(ARRAY_SIZE(forms));
	vec_append(&code->data, forms[form].opcode, strlen(forms[form].opcode));
	while (code->data.count < at + forms[form].length)
		vec_add(&code->data, (uint8_t)test_random(256));
	if (form == 0)
		memcpy(code->data.items + at + 1, &(uint32_t){ (uint32_t)(CALLEE - (code->address + at + 5)) }, 4);
	program->lengths.items[code->address - BASE + at] = forms[form].length;
}

void program_init(struct program *program, size_t code_count)
{
	struct catalog *catalog = &program->catalog;
	catalog_init(catalog, DEFAULT_NAME_BYTES);
	epochs_init(&program->epochs);
	vec_at(&program->processes, 1)->pid = 42;
	vec_at(&program->threads, 1)->process = 1;
	program->setup.event_count = 1;
	program->writer = profile_writer_new();
	vec_at(&program->lengths, code_count * CODE_BYTES);
	for (size_t i = 0; i < code_count; i++) {
		_cleanup_free_ char *name = xasprintf("m%zu", i);
		struct code *code = catalog_add_code(catalog, "jit", catalog_method(catalog, name, ""),
						     BASE + i * CODE_BYTES, CODE_BYTES);
		code->isa = isa_of_profile(0, false);
		code->layout = HOTASM__CODE__LAYOUT__SOLID;
		code->is_sampled = true;
		while (code->data.count < CODE_BYTES)
			add_instruction(program, code);
		for (uint32_t at = 0; at < CODE_BYTES; at += LINE_BYTES)
			code_add_line(code, at,
				      catalog_frame(catalog,
						    (struct inline_frame){ code->method, 0, at / LINE_BYTES + 1, -1 }));
		vec_add(&code->branch_targets,
			{ (int64_t)(CALLEE - code->address), catalog_string(catalog, "callee") });
	}
}

uint32_t program_location(struct program *program, size_t code, uint64_t offset)
{
	while (program->lengths.items[code * CODE_BYTES + offset] == 0)
		offset--;
	return catalog_location(&program->catalog, program->catalog.codes.items[code], offset);
}

void program_sample(struct program *program, size_t code, uint64_t offset, uint64_t samples)
{
	uint32_t location = program_location(program, code, offset);
	epochs_add(&program->epochs, 0,
		   (struct count_row){ .thread = 1,
				       .stack = stack_table_add(&program->epochs.stacks, location, 0),
				       .samples = samples,
				       .weight = samples });
}

void program_sample_widely(struct program *program)
{
	program_sample(program, 0, 100, 100000);
	for (size_t code = 1; code < program->catalog.codes.count; code++)
		for (int i = 0; i < 3; i++)
			program_sample(program, code, test_random(CODE_BYTES), 1);
}

struct profile *program_open(struct cursor compressed)
{
	Hotasm__Trial trial = HOTASM__TRIAL__INIT;
	trial.n_events = 1;
	trial.events = (char *[]){ "cycles" };
	_cleanup_vec_ byte_vec file = { 0 };
	profile_file_make(&trial, compressed, &file);
	struct failure failure;
	struct profile *profile = NULL;
	assert_int_equal(profile_parse(cursor_of(file.items, file.count), &profile, &failure), 0);
	return profile;
}

struct profile *program_write(struct program *program, write_function *write, uint64_t since_ns)
{
	struct epoch_range range = epochs_since(&program->epochs, since_ns);
	program->totals.elapsed_ns = epoch_range_running_ns(range);
	struct profile_source source = { &program->catalog, &program->epochs, &program->processes,
					 &program->threads, &program->totals, &program->setup };
	return program_open(write(program->writer, &source, range));
}
