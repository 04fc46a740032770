#include "daemon/resolver/runtimes/jit/nameless_reason.h"

#include "daemon/resolver/runtimes/jit/compilers.h"

/* Whether a JIT compiler has been writing to a file. CPython's -X perf does not count: it lists the stubs through which
 * the interpreter calls itself, and tells nothing of the compilers that a Python program loads. */
static bool is_listing(struct jit_table *table)
{
	if (!table || table->index.ranges.count == 0)
		return false;
	_cleanup_free_ char *name = table->format->name(table, 0);
	return name && !starts_with(name, "py::");
}

static const char *advice_for(struct nameless_reason *reason, struct process *process, const struct jit_files *files)
{
	bool has_listing = is_listing(files->tables[JIT_OWN_MAP]) || is_listing(files->tables[JIT_OWN_DUMP]);
	if (!reason->advice || reason->was_listing != has_listing) {
		free(reason->advice);
		*reason = (struct nameless_reason){ compilers_advise(process, has_listing), has_listing };
	}
	return reason->advice;
}

uint32_t nameless_reason_of_unlisted(struct nameless_reason *reason, struct process *process,
				     const struct jit_files *files)
{
	struct catalog *catalog = &process->context->catalog;
	const struct jit_table *table =
		files->tables[JIT_OWN_MAP] ? files->tables[JIT_OWN_MAP] : files->tables[JIT_OWN_DUMP];
	const char *name = catalog_text(catalog, process->name);
	/* In these two cases another warning has the cause and the remedy. */
	if (!table && files->refused_inode)
		return catalog_caveat(catalog, "no-perf-map", "are in JIT code of %s, whose perf map was not read.",
				      name);
	if (table && (table->is_full || table->is_damaged))
		return catalog_caveat(catalog, "no-perf-map",
				      "are in JIT code of %s, whose %s %s could not be read to its end.", name,
				      table->format->noun, table->path);
	if (table && (table->consumed < (uint64_t)table->status.st_size || table->status.st_size == 0))
		return catalog_caveat(catalog, "no-perf-map",
				      "are in JIT code of %s that %s does not list, and %s. Have the runtime flush the "
				      "file, or stop the trial after it has exited.",
				      name, table->path,
				      table->status.st_size ? "its last entry is unfinished or lacks its newline"
							    : "that file is empty");
	const char *advice = advice_for(reason, process, files);
	if (table)
		return catalog_caveat(catalog, "no-perf-map", "are in JIT code of %s that %s does not list.%s", name,
				      table->path, advice);
	return catalog_caveat(catalog, "no-perf-map", "are in JIT code of %s, which has no perf map.%s", name, advice);
}

uint32_t nameless_reason_of_replacement(struct process *process, const struct jit_table *table)
{
	struct catalog *catalog = &process->context->catalog;
	return catalog_caveat(catalog, "no-perf-map",
			      "are in JIT code of %s at addresses that %s lists for other bytes. The listed code seems "
			      "to have been replaced, so its name was not used.",
			      catalog_text(catalog, process->name), table->path);
}

uint32_t nameless_reason_of_file(struct catalog *catalog, const char *path, int error)
{
	if (error == -EBADMSG || error == 0)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, which is a damaged ELF file. Rebuild or reinstall it.", path);
	if (error == -ELF_OTHER_MACHINE)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, whose ELF header says that it is for another machine than %s, so its "
				      "symbols were not used. List its code in a perf map.",
				      path, isa_host()->family);
	if (error == -EXDEV)
		return catalog_caveat(
			catalog, "no-symbols",
			"are in %s, which lies outside the process's root directory or cannot be read by its "
			"user. Let everyone read it, and use the root daemon.",
			path);
	if (error == -PROCESS_WAS_PRESUMED)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, whose process ended before hotasm had learned its user and its root "
				      "directory. Profile the command with \"hotasmctl run\".",
				      path);
	if (error == -ESTALE || error == -ENOENT || error == -ESRCH)
		return catalog_caveat(catalog, "no-symbols",
				      "are in %s, which was changed or deleted before hotasm could read it. Leave it "
				      "in place during the trial.",
				      path);
	return catalog_caveat(catalog, "no-symbols",
			      "are in %s, which the target's user cannot read (%s). Make it readable.", path,
			      strerror(-error));
}

void nameless_reason_clear(struct nameless_reason *reason)
{
	free(take_ptr(reason->advice));
}
