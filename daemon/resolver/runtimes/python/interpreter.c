#include "daemon/resolver/runtimes/python/interpreter.h"

#include "daemon/resolver/process/elf_mapping.h"
#include "daemon/resolver/runtimes/python/pthread_keys.h"

#define VERSION_HEX(minor) (3U << 24 | (minor) << 16)
#define FINAL_RELEASE 0xf0
#define RELEASE_CANDIDATE 0xc0
/* A code object has some 15 members. */
#define MAX_MEMBERS 32
#define CHECKED_MEMBERS 4
#define MAX_EVAL_LOOP_BYTES MIB

enum variable {
	VARIABLE_CODE_TYPE,
	VARIABLE_RUNTIME,
	VARIABLE_VERSION,
	/* Py_Version is new in 3.11, so the two versions before are known by what was new in them. */
	VARIABLE_NEW_IN_3_10,
	VARIABLE_NEW_IN_3_9,
	VARIABLE_COUNT
};

static const char *const variable_names[VARIABLE_COUNT] = { "PyCode_Type", "_PyRuntime", "Py_Version",
							    "PyExc_EncodingWarning", "Py_GenericAliasType" };

bool python_interpreter_has_usual_name(const char *path)
{
	const char *name = base_name(path);
	return starts_with(name, "python") || starts_with(name, "libpython");
}

static uint32_t find_version(const struct elf_file *file, const uint64_t *vaddrs)
{
	uint32_t version = 0;
	if (vaddrs[VARIABLE_VERSION])
		return cursor_peek(elf_file_bytes_at(file, vaddrs[VARIABLE_VERSION]), 0, &version) == 0 ? version : 0;
	if (vaddrs[VARIABLE_NEW_IN_3_10])
		return VERSION_HEX(10) | FINAL_RELEASE;
	return vaddrs[VARIABLE_NEW_IN_3_9] ? VERSION_HEX(9) | FINAL_RELEASE : 0;
}

static void warn_unreadable(const struct python_interpreter *interpreter, struct catalog *catalog, const char *reason)
{
	uint32_t version = interpreter->version;
	_cleanup_free_ char *name =
		version ? xasprintf("%u.%u", version >> 24, version >> 16 & 0xff) : xstrdup("3.8 or earlier");
	bool has_perf_map = version >= VERSION_HEX(12);
	catalog_warn(catalog, "python-unknown", interpreter->path,
		     "hotasm cannot read the frames of Python %s in %s: %s. Only its native code is shown%s.", name,
		     catalog_text(catalog, interpreter->path), reason,
		     has_perf_map ? ", unless it is started with -X perf and recorded with --stacks" : "");
}

static bool has_text(struct cursor bytes, const char *text)
{
	return bytes.left > 0 && memmem(bytes.at, bytes.left, text, strlen(text));
}

/* Sets the layout and the plan, or returns why there are none. */
static const char *choose_layout(struct python_interpreter *interpreter, const struct elf_file *file,
				 uint64_t runtime_vaddr, uint64_t bias)
{
	struct cursor runtime = elf_file_bytes_at(file, runtime_vaddr);
	uint32_t version = interpreter->version;
	const struct python_layout *layout =
		python_layout_find(version >> 16 & 0xff, python_layout_is_free_threaded(runtime));
	if (!layout || version >> 24 != 3)
		return "it knows versions 3.9 to 3.14";
	if ((version & 0xff) < RELEASE_CANDIDATE)
		return "it is an alpha or a beta release";
	if (file->isa != isa_host())
		return "it is a 32-bit build";
	if (!runtime_vaddr)
		return "it has no symbol _PyRuntime";
	if (!python_layout_agrees(layout, runtime))
		return "this build lays out its structures differently from others of its version";
	python_layout_make_plan(layout, bias + runtime_vaddr, &interpreter->plan);
	/* The file's imports tell its C library, which may not be mapped yet. */
	struct cursor names = elf_file_section_bytes(file, ".dynstr");
	if (has_text(names, "GLIBC_2."))
		interpreter->awaits_glibc = true;
	else if (has_text(names, "libc.musl-") || has_text(elf_file_section_bytes(file, ".interp"), "ld-musl-"))
		pthread_keys_plan_musl(&interpreter->plan);
	else
		return "it is not linked dynamically with glibc or musl";
	interpreter->layout = layout;
	return NULL;
}

static struct address_range find_static_data(const struct elf_file *file, uint64_t bias)
{
	struct address_range range = { UINT64_MAX, 0 };
	vec_foreach(segment, &file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		range.start = MIN(range.start, bias + segment->p_vaddr);
		range.end = MAX(range.end, bias + segment->p_vaddr + segment->p_filesz);
	}
	return range;
}

bool python_interpreter_find(struct process *process, const struct mapping *mapping, struct python_interpreter *ret)
{
	struct catalog *catalog = &process->context->catalog;
	const char *path = mapping->image->path;
	uint64_t bias, vaddrs[VARIABLE_COUNT] = { 0 };
	const struct elf_file *file = elf_mapping_find_library(process, base_name(path), &bias);
	if (!file)
		return false;
	symbols_find_by_name(file, variable_names, VARIABLE_COUNT, vaddrs);
	/* A program that uses libpython can have copies of some of its variables, which lie in .bss. */
	if (!vaddrs[VARIABLE_CODE_TYPE] || elf_file_bytes_at(file, vaddrs[VARIABLE_CODE_TYPE]).left == 0)
		return false;
	*ret = (struct python_interpreter){ .version = find_version(file, vaddrs),
					    .path = catalog_string(catalog, path),
					    .is_embedded = !python_interpreter_has_usual_name(path),
					    .text_address = mapping->start,
					    .code_type_address = bias + vaddrs[VARIABLE_CODE_TYPE],
					    .static_data = find_static_data(file, bias) };
	const char *reason = choose_layout(ret, file, vaddrs[VARIABLE_RUNTIME], bias);
	if (reason)
		warn_unreadable(ret, catalog, reason);
	return true;
}

bool python_interpreter_finish_plan(struct python_interpreter *interpreter, struct process *process)
{
	int r = interpreter->awaits_glibc ? pthread_keys_plan_glibc(process, &interpreter->plan) : 0;
	interpreter->awaits_glibc = r == -EAGAIN;
	if (r == -EOPNOTSUPP) {
		warn_unreadable(interpreter, &process->context->catalog,
				"on this architecture that takes glibc 2.34 or later");
		interpreter->layout = NULL;
	}
	return r == 0 && interpreter->layout;
}

/* PyCode_Type's tp_members give Python its view of a code object's fields, as an array of PyMemberDef. Returns how many
 * of the four that are read here are where the layout has them, or -EFAULT. */
static int count_agreeing_members(const struct python_interpreter *interpreter, const struct process *process)
{
	const struct python_layout *layout = interpreter->layout;
	const struct {
		const char *name;
		uint16_t offset;
	} wanted[CHECKED_MEMBERS] = {
		{ "co_filename", layout->code.file },
		{ python_layout_has_inline_frames(layout) ? "co_qualname" : "co_name", layout->code.name },
		{ "co_firstlineno", layout->code.first_line },
		{ layout->minor > 9 ? "co_linetable" : "co_lnotab", layout->code.line_table },
	};
	struct {
		uint64_t name, type, offset, flags, doc;
	} member;
	uint64_t members;
	int count = 0;
	if (process_read(process, interpreter->code_type_address + python_layout_field(layout, PYTHON_TP_MEMBERS),
			 &members, sizeof(members)) < 0)
		return -EFAULT;
	for (size_t i = 0; i < MAX_MEMBERS; i++) {
		char name[16] = "";
		if (process_read(process, members + i * sizeof(member), &member, sizeof(member)) < 0 || !member.name)
			break;
		process_read_some(process, member.name, name, sizeof(name) - 1);
		for (size_t j = 0; j < ARRAY_SIZE(wanted); j++)
			count += streq(name, wanted[j].name) && member.offset == wanted[j].offset;
	}
	/* A process that has ended meanwhile is no different build. */
	return process_read(process, interpreter->code_type_address, &members, sizeof(members)) < 0 ? -EFAULT : count;
}

static const struct symbol *find_eval_loop(struct image *image)
{
	vec_foreach(symbol, &image_symbols(image)->all)
		if (symbol->kind == SYMBOL_CODE && streq(symbol->name, PYTHON_EVAL_LOOP))
			return symbol;
	return NULL;
}

/* A stripped file has no name for the eval loop's cold part, but only there does a conditional jump leave the loop. */
static struct vaddr_range find_cold_eval_loop(struct image *image)
{
	const struct symbol *loop = find_eval_loop(image);
	if (!loop || image->symbols.has_local_functions)
		return (struct vaddr_range){ 0 };
	struct cursor bytes = elf_file_bytes_at(image->file, loop->start);
	bytes.left = MIN(bytes.left, MIN(loop->size, MAX_EVAL_LOOP_BYTES));
	struct decoded instruction;
	for (uint64_t vaddr = loop->start; image->file->isa->decode(bytes, vaddr, &instruction) == 0;) {
		if (instruction.flow == FLOW_BRANCH && instruction.target - loop->start >= loop->size) {
			struct function_bounds cold = function_bounds_find(image->file, &image->symbols, &image->starts,
									   instruction.target, BOUNDS_ALWAYS);
			return cold.symbol ? (struct vaddr_range){ 0 } : (struct vaddr_range){ cold.start, cold.end };
		}
		vaddr += instruction.length;
		cursor_skip(&bytes, instruction.length);
	}
	return (struct vaddr_range){ 0 };
}

bool python_interpreter_confirm(struct python_interpreter *interpreter, struct process *process)
{
	if (interpreter->is_confirmed || !interpreter->layout)
		return interpreter->is_confirmed;
	process_cache_reads(process);
	int count = count_agreeing_members(interpreter, process);
	process_uncache_reads(process);
	if (count < 0)
		return false;
	if (count != CHECKED_MEMBERS) {
		warn_unreadable(interpreter, &process->context->catalog,
				"this build lays out its code objects differently from others of its version");
		interpreter->layout = NULL;
		return false;
	}
	/* Later versions say which native frame runs which Python frames, so their eval loop need not be known whole.
	 */
	const struct mapping *text = process_mapping(process, interpreter->text_address);
	if (!python_layout_has_inline_frames(interpreter->layout) && text && text->image && image_file(text->image))
		interpreter->cold_eval_loop = find_cold_eval_loop(text->image);
	interpreter->is_confirmed = true;
	return true;
}

bool python_interpreter_is_eval_loop(const struct python_interpreter *interpreter, const struct catalog *catalog,
				     const struct code *code)
{
	if (code->path != interpreter->path)
		return false;
	if (code->file_address >= interpreter->cold_eval_loop.start &&
	    code->file_address < interpreter->cold_eval_loop.end)
		return true;
	return starts_with(catalog_text(catalog, catalog->methods.items[code->method].first), PYTHON_EVAL_LOOP);
}
