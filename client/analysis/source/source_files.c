#include "client/analysis/source/source_files.h"

#include <sys/stat.h>

#include "client/analysis/source/source_roots.h"
#include "common/map.h"
#include "common/os/clock.h"
#include "common/os/io.h"
#include "common/text.h"

#define MAX_SHOWN_LINE_BYTES 200

struct source_file {
	byte_vec text;
	VEC(struct cursor) lines;
};

struct source_files {
	const struct profile *profile;
	struct source_roots *roots;
	struct map by_name;
	VEC(struct source_file *) all;
	const char *outside, *missing, *changed, *wide; /* a file with each problem, to name in its warning; or NULL */
};

struct source_files *source_files_new(const struct profile *profile, const struct view *view)
{
	struct source_files *files = xcalloc(1, sizeof(*files));
	files->profile = profile;
	files->roots = source_roots_new(&view->source_roots);
	return files;
}

void source_files_free(struct source_files *files)
{
	if (!files)
		return;
	vec_foreach(file, &files->all) {
		vec_free(&(*file)->text);
		vec_free(&(*file)->lines);
		free(*file);
	}
	vec_free(&files->all);
	map_clear(&files->by_name);
	source_roots_free(files->roots);
	free(files);
}

static int read_file(struct source_files *files, const char *path, const char *name, struct source_file *file)
{
	struct stat status;
	_cleanup_close_ int fd = source_roots_open(files->roots, path);
	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0 || io_read_all(fd, MAX_SOURCE_BYTES, &file->text) < 0)
		return -ENOENT;
	if (timespec_ns(status.st_mtim) > files->profile->trial->started_unix_ns && !files->changed)
		files->changed = name;

	struct cursor input = cursor_of(file->text.items, file->text.count), line;
	cursor_accept(&input, "\xef\xbb\xbf");
	if (memchr(input.at, '\0', input.left)) {
		files->wide = name;
		return 0;
	}
	char line_end = memchr(input.at, '\n', input.left) ? '\n' : '\r';
	while (cursor_field(&input, line_end, &line))
		vec_add(&file->lines, line);
	return 0;
}

/* The directory of a Java method's package, with its slash. */
static char *package_path(const char *method)
{
	char *path = xstrndup(method, strcspn(method, ":$+(")), *last_dot = strrchr(path, '.');
	*(last_dot ? last_dot + 1 : path) = '\0';
	for (char *dot = path; (dot = strchr(dot, '.'));)
		*dot = '/';
	return path;
}

static struct source_file *find_file(struct source_files *files, const struct profile_frame *frame)
{
	static const char *const layouts[] = {
		"", "src/main/java/", "src/jmh/java/", "src/test/java/", "src/main/kotlin/", "src/main/scala/", "src/"
	};
	bool is_java = frame->bytecode_index >= 0;
	const char *name = profile_string(files->profile, frame->file);
	/* A Java class file records only the base name of its source, so the directory comes from the package. */
	_cleanup_free_ char *package = package_path(is_java ? profile_method(files->profile, frame->method) : "");
	uint64_t key = hash_bytes(package, strlen(package));
	struct source_file *file = map_get_pointer(&files->by_name, frame->file, key);
	if (file)
		return file;
	file = *vec_add(&files->all, xcalloc(1, sizeof(*file)));
	map_put_pointer(&files->by_name, frame->file, key, file);

	int r = -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(layouts) && r == -ENOENT && is_java; i++) {
		_cleanup_free_ char *path = xasprintf("%s%s%s", layouts[i], package, name);
		r = read_file(files, path, name, file);
	}
	if (r == -ENOENT)
		r = read_file(files, name + (starts_with(name, "file://") ? strlen("file://") : 0), name, file);
	if (r == -EXDEV && !files->outside)
		files->outside = name;
	if (r == -ENOENT && !files->missing)
		files->missing = name;
	return file;
}

char *source_files_line(struct source_files *files, uint32_t frame_id)
{
	struct profile_frame frame = profile_frame(files->profile, frame_id);
	if (frame.line == 0)
		return NULL;
	const struct source_file *file = find_file(files, &frame);
	if (frame.line > file->lines.count)
		return NULL;
	struct cursor line = file->lines.items[frame.line - 1];
	cursor_trim(&line);
	line.left = MIN(line.left, MAX_SHOWN_LINE_BYTES);
	_cleanup_free_ char *raw = cursor_dup(line);
	for (char *tab = raw; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return text_sanitize(raw);
}

char *source_files_next_warning(struct source_files *files)
{
	if (files->outside)
		return xasprintf(
			"Some source files were left out, such as %s: --source reads only under the current "
			"directory or each --source-root, and nothing hidden there. If the file is fit to show, "
			"add --source-root with the directory that really holds it.",
			take_ptr(files->outside));
	if (files->missing)
		return xasprintf("Some source files cannot be read here, such as %s. Run this where it was built, or "
				 "give that directory as --source-root.",
				 take_ptr(files->missing));
	if (files->wide)
		return xasprintf("%s is binary or UTF-16, so its lines are not shown. Save it as UTF-8.",
				 take_ptr(files->wide));
	if (files->changed)
		return xasprintf("%s was written after the trial began, so its lines may not be the ones that ran.",
				 take_ptr(files->changed));
	return NULL;
}
