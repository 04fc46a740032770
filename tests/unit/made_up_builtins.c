#include "tests/unit/made_up_builtins.h"

#include "common/os/clock.h"
#include "daemon/resolver/runtimes/v8/stacks/frames.h"
#include "daemon/resolver/unwind_stack.h"

#define LAYOUTS (64 * MADE_UP_BUILTINS)
#define METADATA (LAYOUTS + 12 * MADE_UP_BUILTINS)
#define NAMES (METADATA + 24 * MADE_UP_BUILTINS)

static enum unwind_step unwind_frame(struct unwind *unwind, const struct mapping *mapping)
{
	struct made_up_builtins *builtins = unwind->process->runtime_states[0];
	return v8_frames_unwind(&builtins->v8->locator, &builtins->wasm, unwind, mapping);
}

static enum unwind_step repeat_step(struct unwind *unwind, struct cached_step *step)
{
	struct made_up_builtins *builtins = unwind->process->runtime_states[0];
	return v8_frames_repeat_step(&builtins->v8->locator, unwind, step);
}

static void add_builtin(uint8_t *file, size_t id, const char *name, const char *code, size_t *names_end)
{
	uint32_t layout[] = { (uint32_t)id * 64, (uint32_t)strlen(code) };
	memcpy(file + layout[0], code, layout[1]);
	memcpy(file + LAYOUTS + 12 * id, layout, sizeof(layout));
	const uint8_t *known = memmem(file + NAMES, *names_end - NAMES, name, strlen(name) + 1);
	uint64_t vaddr = MADE_UP_TEXT + (known ? (size_t)(known - file) : *names_end);
	memcpy(file + METADATA + 24 * id, &vaddr, sizeof(vaddr));
	if (!known)
		*names_end = (size_t)(stpcpy((char *)file + *names_end, name) - (char *)file) + 1;
}

static void fill_file(uint8_t *file)
{
	size_t names_end = NAMES;
	memset(file, 0xcc, LAYOUTS);
	add_builtin(file, 0, "DeoptimizationEntry_Eager", "\xc3", &names_end);
	/* push %rbp; mov %rsp,%rbp; call *%rcx; leave; ret */
	add_builtin(file, 1, "InterpreterEntryTrampoline", "\x55\x48\x89\xe5\xff\xd1\xc9\xc3", &names_end);
	for (size_t id = 2; id < MADE_UP_BUILTINS - 1; id++)
		add_builtin(file, id, "NoBytecodeHandler", "\xc3", &names_end);
	add_builtin(file, MADE_UP_BUILTINS - 1, "WideHandler", "\xff\xe1", &names_end); /* jmp *%rcx */
}

struct made_up_builtins *made_up_builtins_new(struct made_up_v8 *v8)
{
	static const struct runtime runtime = { .unwind = unwind_frame, .repeat_step = repeat_step };
	static const struct runtime *const runtimes[] = { &runtime, NULL };
	struct made_up_builtins *builtins = xcalloc(1, sizeof(*builtins));
	builtins->v8 = v8;
	fill_file(builtins->bytes);
	builtins->file =
		(struct elf_file){ .bytes = cursor_of(builtins->bytes, MADE_UP_FILE_BYTES), .isa = isa_host() };
	vec_add(&builtins->file.segments,
		{ PT_LOAD, PF_R | PF_X, .p_vaddr = MADE_UP_TEXT, .p_filesz = MADE_UP_FILE_BYTES });
	v8->image.file = &builtins->file;
	v8->image.has_symbols = v8->context.has_stacks = true;
	v8->context.runtimes = runtimes;
	v8->context.limits.frames = 64;
	v8->process->runtime_states[0] = builtins;
	mapping_tree_put(&v8->process->mappings,
			 (struct mapping){ MADE_UP_TEXT, MADE_UP_TEXT + MADE_UP_FILE_BYTES, MADE_UP_TEXT,
					   catalog_string(&v8->context.catalog, "node"), .image = &v8->image });
	mapping_tree_put(&v8->process->mappings, (struct mapping){ MADE_UP_BASE, MADE_UP_BASE + 2 * V8_PAGE_BYTES });
	return builtins;
}

void made_up_builtins_free(struct made_up_builtins *builtins)
{
	struct image *image = &builtins->v8->image;
	free(take_ptr(image->builtins));
	map_clear(&image->codes);
	image->file = NULL;
	wasm_clear(&builtins->wasm);
	vec_free(&builtins->file.segments);
	vec_free(&builtins->locations);
	free(builtins);
}

void made_up_builtins_unwind(struct made_up_builtins *builtins, struct registers registers, struct cursor stack)
{
	uint64_t missed_address = 0;
	registers.values[REGISTER_SP] = MADE_UP_STACK;
	registers.known = ALL_REGISTERS;
	builtins->locations.count = 0;
	unwind_stack(&(struct unwind){ builtins->v8->process, now_ns(), registers, MADE_UP_STACK, stack,
				       .is_interrupted = true, .is_sampled = true, .locations = &builtins->locations,
				       .missed_address = &missed_address });
}

void made_up_builtins_collect(struct made_up_builtins *builtins, struct marks *marks)
{
	process_collect(builtins->v8->process, marks);
	wasm_collect(&builtins->wasm, marks);
	marks_filter_codes(marks, &builtins->v8->image.codes);
	resolver_context_collect(&builtins->v8->context, marks);
}
