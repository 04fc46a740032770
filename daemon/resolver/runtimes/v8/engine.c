#include "daemon/resolver/runtimes/v8/engine.h"

#include "common/os/clock.h"
#include "daemon/resolver/process/target_file.h"

#define MIN_ENGINE_BYTES (16 * MIB)
#define MAX_TRIED_FILES 16
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS) /* file times lag, and a process's start is known only roughly */

bool v8_engine_is_possible(const struct image *image)
{
	return image && (uint64_t)image->identity.st_size >= MIN_ENGINE_BYTES;
}

static bool is_other_embedder(const struct image *image)
{
	return streq(base_name(image->path), "deno") || streq(base_name(image->path), "electron");
}

bool v8_engine_is_likely(const struct image *image)
{
	if (!v8_engine_is_possible(image))
		return false;
	const char *name = base_name(image->path);
	return starts_with(name, "node") || starts_with(name, "libnode") || is_other_embedder(image);
}

/* Node may have any name, as when an application is packed into it. */
static bool has_engine(struct image *image)
{
	static const char *const exports[] = { "v8dbg_SmiTag", "_ZN2v82V810InitializeEi" };
	const struct elf_file *file = image_file(image);
	struct cursor names = file ? elf_file_section_bytes(file, ".dynstr") : cursor_of(NULL, 0);
	for (size_t i = 0; names.left > 0 && i < ARRAY_SIZE(exports); i++)
		if (memmem(names.at, names.left, exports[i], strlen(exports[i]) + 1))
			return true;
	return file && is_other_embedder(image);
}

static struct image *find_image(const struct process *process)
{
	const struct image *previous = NULL;
	size_t tried = 0;
	mapping_tree_foreach(mapping, &process->mappings) {
		if (!v8_engine_is_possible(mapping->image) || mapping->image == previous)
			continue;
		if (has_engine(mapping->image))
			return mapping->image;
		if (++tried == MAX_TRIED_FILES)
			break;
		previous = mapping->image;
	}
	return NULL;
}

bool v8_engine_lists_code(const struct process *process)
{
	char path[40];
	struct stat status;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", process->inner_pid ? process->inner_pid : process->pid);
	_cleanup_close_ int fd = target_file_find(shared_fd_get(process->root), path, false);
	/* One that is older than the process was left by another with the same pid. */
	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    (status.st_uid == process->uid || status.st_uid == 0) &&
	    clock_to_monotonic(CLOCK_REALTIME, timespec_ns(status.st_mtim)) + FILE_TIME_SLACK_NS >= process->started_ns)
		return true;
	mapping_tree_foreach(mapping, &process->mappings) {
		const char *name =
			mapping->path ? base_name(catalog_text(&process->context->catalog, mapping->path)) : "";
		if (starts_with(name, "jit-") && ends_with(name, ".dump"))
			return true;
	}
	return false;
}

void v8_engine_warn_unknown(const struct v8 *v8, const char *reason)
{
	struct catalog *catalog = &v8->process->context->catalog;
	char version[32] = "";
	if (v8->layout.major)
		snprintf(version, sizeof(version), " %u.%u", v8->layout.major, v8->layout.minor);
	catalog_warn(catalog, "v8-unknown", catalog_string(catalog, v8->image->path),
		     "hotasm cannot read the V8%s of %s from outside, because %s. It reads that of Node 18, 20, 22 and "
		     "24. To name the JavaScript, give V8 the flag --perf-basic-prof.",
		     version, v8->image->path, reason);
}

const char *v8_engine_explain_no_memory(const struct process *process)
{
	if (!process->context->may_read_memory)
		return "Node is not read from outside, because \"read-memory\" is off. An administrator can turn it on "
		       "in "
		       "hotasmd.conf.";
	return "Node's memory could not be opened: it ended too soon, or kernel.yama.ptrace_scope forbids it. At 1 or "
	       "2, "
	       "that setting does not bind a daemon that runs as root.";
}

int v8_engine_find(struct process *process, struct v8 *ret, const char **ret_reason)
{
	*ret = (struct v8){ process, find_image(process) };
	if (!ret->image)
		return -ENOENT;
	if (v8_engine_lists_code(process))
		return -EEXIST;
	const char *reason = v8_layout_read(&ret->layout, image_file(ret->image));
	if (reason) {
		*ret_reason = reason;
		return -ENOTSUP;
	}
	return process->memory_fd < 0 ? -EACCES : 0;
}
