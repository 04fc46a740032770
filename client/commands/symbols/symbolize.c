#include "client/commands/symbols/symbolize.h"

#include "client/commands/symbols/debuginfod.h"
#include "client/commands/symbols/symbol_files.h"
#include "client/profile/code_tables.h"

/* Where symbols come from. */
struct sources {
	struct symbolizer_process symbolizer;
	symbol_file_vec files;
	struct debuginfod *servers;
};

/* The code of one build id. */
struct module {
	const char *build_id, *name;
	uint64_t samples; /* in it or below it; a stack counts once for each of its frames here */
	u32_vec locations;
};

typedef VEC(struct module) module_vec;

static void modules_clear(module_vec *modules)
{
	vec_foreach(module, modules)
		vec_free(&module->locations);
	vec_free(modules);
}

/* For each location, the samples that have it in their stack. The caller frees the array. */
static uint64_t *count_locations(const struct profile *profile)
{
	_cleanup_free_ uint64_t *stack_samples = xcalloc(profile->stack_count, sizeof(*stack_samples));
	uint64_t *samples = xcalloc(profile->location_count, sizeof(*samples));
	for (size_t row = 0; row < profile->count_rows; row++) {
		struct profile_count count = profile_count(profile, row);
		stack_samples[count.stack] += count.samples;
	}
	for (uint32_t id = (uint32_t)profile->stack_count; id-- > 1;) {
		struct profile_stack stack = profile_stack(profile, id);
		samples[stack.location] += stack_samples[id];
		stack_samples[stack.parent] += stack_samples[id];
	}
	return samples;
}

static int compare_modules(const void *a, const void *b)
{
	const struct module *x = a, *y = b;
	return COMPARE(y->samples, x->samples);
}

static void find_modules(const struct profile *profile, module_vec *modules)
{
	_cleanup_free_ uint64_t *samples = count_locations(profile);
	_cleanup_free_ uint32_t *numbers = xcalloc(profile->strings.count, sizeof(*numbers)); /* from 1, by build id */
	for (uint32_t location = 0; location < profile->location_count; location++) {
		const struct profile_code *code = profile_code_at(profile, location);
		if (code->build_id == 0 || code->size == 0 || samples[location] == 0)
			continue;
		if (numbers[code->build_id] == 0) {
			vec_add(modules,
				{ profile_string(profile, code->build_id), profile_string(profile, code->origin) });
			numbers[code->build_id] = (uint32_t)modules->count;
		}
		struct module *module = vec_at(modules, numbers[code->build_id] - 1);
		module->samples += samples[location];
		vec_add(&module->locations, location);
	}
	vec_sort(modules, compare_modules);
}

/* A module that has some lines has had its DWARF read. What still lacks them, such as a PLT stub, has none anywhere. */
static bool lacks_symbols(const struct profile *tables, const struct module *module)
{
	bool has_lines = false;
	vec_foreach(location, &module->locations) {
		const struct profile_code *code = profile_code_at(tables, *location);
		if (is_offset_name(profile_method(tables, code->method), module->name))
			return true;
		has_lines |= profile_location(tables, *location).frame != 0;
	}
	return !has_lines;
}

/* Returns a descriptor of a server's file for a build id, or a negative errno. */
static int fetch(struct sources *sources, const char *build_id, const char *name, struct symbol_file_identity *ret)
{
	_cleanup_close_ int fd = debuginfod_fetch(sources->servers, build_id, name);
	if (fd < 0)
		return fd;
	int r = symbolizer_process_identify(&sources->symbolizer, fd, ret);
	if (r == 0 && streq(ret->build_id, build_id))
		return take_fd(&fd);
	if (r != -ECHILD)
		log_warning("debuginfod: the file that was sent for %s is not used: it %s. Check DEBUGINFOD_URLS, and "
			    "remove %s from debuginfod's cache.",
			    name, r < 0 ? "is not ELF, or is damaged" : "is of another build", build_id);
	return -EBADMSG;
}

/* Finds the file into which dwz moved the DWARF that several debug files share. */
static int open_supplement(struct sources *sources, const char *build_id, const char *name)
{
	struct symbol_file_identity identity;
	int fd = -1;
	vec_foreach(file, &sources->files)
		if (fd < 0 && streq(file->identity.build_id, build_id))
			fd = symbol_files_open(file->path);
	if (fd < 0)
		fd = fetch(sources, build_id, name, &identity);
	if (fd < 0)
		log_warning(
			"inlined functions of %s may lack names: its DWARF needs the dwz file with build id %s. Add "
			"that with --symbols.",
			name, build_id);
	return fd;
}

/* The tables of one profile, as they are after the files so far. */
struct progress {
	const struct profile *tables;
	struct profile *renamed; /* owns `tables` once they are not the profile's own */
};

static void apply(struct sources *sources, const struct module *module, int fd,
		  const struct symbol_file_identity *identity, struct progress *progress)
{
	const char *supplement = identity->supplement_build_id;
	_cleanup_close_ int supplement_fd = supplement[0] ? open_supplement(sources, supplement, module->name) : -1;
	struct profile *renamed = NULL;
	int r = fd < 0 ? fd
		       : symbolizer_process_name(&sources->symbolizer, progress->tables, fd, supplement_fd, &renamed);
	if (r < 0) {
		log_warning("the symbol file of %s is not used: it is damaged, or too large to read (%s).",
			    module->name, strerror(-r));
		return;
	}
	profile_free(progress->renamed);
	progress->tables = progress->renamed = renamed;
}

static void symbolize_module(struct sources *sources, const struct module *module, struct progress *progress)
{
	bool has_had_dwarf = false;
	vec_foreach(file, &sources->files) {
		if (!streq(file->identity.build_id, module->build_id) || !lacks_symbols(progress->tables, module))
			continue;
		_cleanup_close_ int fd = symbol_files_open(file->path);
		const struct profile *before = progress->tables;
		apply(sources, module, fd, &file->identity, progress);
		has_had_dwarf |= file->identity.has_dwarf && progress->tables != before;
	}
	if (has_had_dwarf || !lacks_symbols(progress->tables, module))
		return;
	struct symbol_file_identity identity;
	_cleanup_close_ int fd = fetch(sources, module->build_id, module->name, &identity);
	if (fd >= 0)
		apply(sources, module, fd, &identity, progress);
}

static void mark_matches(symbol_file_vec *files, const char *build_id)
{
	vec_foreach(file, files)
		file->is_matched |= streq(file->identity.build_id, build_id);
}

/* Returns false if the bytes are not a profile, which whoever reads them next reports. */
static bool symbolize_file(struct sources *sources, byte_vec *file)
{
	struct failure failure;
	_cleanup_(profile_freep) struct profile *profile = NULL;
	if (profile_parse(cursor_of(file->items, file->count), &profile, &failure) < 0)
		return false;
	if (profile->program_build_id)
		mark_matches(&sources->files, profile_string(profile, profile->program_build_id));
	_cleanup_(modules_clear) module_vec modules = { 0 };
	find_modules(profile, &modules);
	struct progress progress = { profile };
	vec_foreach(module, &modules) {
		mark_matches(&sources->files, module->build_id);
		symbolize_module(sources, module, &progress);
	}
	if (progress.renamed) {
		file->count = 0;
		code_tables_make_file(profile, progress.renamed, file);
	}
	profile_free(progress.renamed);
	return true;
}

static void warn_about_other_builds(symbol_file_vec *files)
{
	vec_foreach(file, files)
		if (file->is_matched && file->identity.supplement_build_id[0])
			mark_matches(files, file->identity.supplement_build_id);
	vec_foreach(file, files)
		if (file->is_named && !file->is_matched)
			log_warning("%s is not used: no sampled code has its build id, %s. Give the file of the build "
				    "that was profiled.",
				    file->path, file->identity.build_id);
}

void symbolize(const word_vec *paths, byte_vec *files, size_t file_count)
{
	if (paths->count == 0 && !debuginfod_is_configured())
		return;
	struct sources sources = { SYMBOLIZER_PROCESS_STOPPED, .servers = debuginfod_new() };
	symbol_files_find(paths, &sources.symbolizer, &sources.files);
	bool are_profiles = true;
	for (size_t i = 0; i < file_count; i++)
		are_profiles &= symbolize_file(&sources, &files[i]);
	if (are_profiles)
		warn_about_other_builds(&sources.files);
	symbolizer_process_stop(&sources.symbolizer);
	symbol_files_clear(&sources.files);
	debuginfod_free(sources.servers);
}
