#include "daemon/resolver/runtimes/jit/jit_table.h"

#include "common/os/clock.h"
#include "daemon/resolver/process/target_file.h"

/* File times lag by up to a scheduler tick, and a process's start is known only to 10 ms. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)

static uint64_t modified_ns(const struct stat *status)
{
	return clock_to_monotonic(CLOCK_REALTIME, timespec_ns(status->st_mtim)) + FILE_TIME_SLACK_NS;
}

static const char *kind_of_file(mode_t mode)
{
	if (S_ISFIFO(mode))
		return "a FIFO";
	if (S_ISLNK(mode))
		return "a symbolic link";
	if (S_ISDIR(mode))
		return "a directory";
	return "a special file";
}

struct jit_table *jit_table_open(const struct jit_format *format, struct process *process, const char *path,
				 int path_fd)
{
	struct catalog *catalog = &process->context->catalog;
	uint32_t key = catalog_string(catalog, path);
	struct stat status = { 0 };
	_cleanup_close_ int fd = target_file_reopen(path_fd, &status);
	if (fd == -EINVAL) {
		catalog_warn(catalog, "bad-perf-map", key,
			     "The %s %s is %s, not a regular file, so it was not read. Remove it.", format->noun, path,
			     kind_of_file(status.st_mode));
		return NULL;
	}
	if (status.st_uid != process->uid && status.st_uid != 0) {
		catalog_warn(catalog, "bad-perf-map", key,
			     "The %s %s was not read: its owner, uid %u, is neither the target's user nor root. Have "
			     "its owner remove it.",
			     format->noun, path, status.st_uid);
		return NULL;
	}
	if (fd < 0) {
		catalog_warn(catalog, "bad-perf-map", key,
			     "Cannot read the %s %s: %s. Make it readable for the target's user.", format->noun, path,
			     strerror(-fd));
		return NULL;
	}

	struct jit_table *table = xcalloc(1, sizeof(*table));
	*table = (struct jit_table){ format, NULL, process->context, 1, xstrdup(path), take_fd(&fd) };
	table->not_before_ns = process->started_ns;
	table->clock_offset_ns = process->clock_offset_ns;
	/* A file that is older than the process was left by an earlier one with the same pid. Skip what it holds; what
	 * this process appends still counts. */
	if (status.st_size > 0 && modified_ns(&status) < process->started_ns) {
		table->consumed = (uint64_t)status.st_size;
		catalog_warn(catalog, "stale-perf-map", key,
			     "The %s %s is older than the process, so what it held was ignored. Remove it.",
			     format->noun, path);
	}
	return table;
}

struct jit_table *jit_table_ref(struct jit_table *table)
{
	if (table)
		table->references++;
	return table;
}

void jit_table_restart(struct jit_table *table)
{
	range_index_clear(&table->index);
	vec_free(&table->arrivals);
	vec_free(&table->pending);
	table->format->clear(table);
	table->consumed = 0;
	table->is_full = table->is_damaged = false;
	table->status = (struct stat){ 0 };
	table->generation++;
}

void jit_table_unref(struct jit_table *table)
{
	if (!table || --table->references > 0)
		return;
	jit_table_restart(table);
	closep(&table->fd);
	free(table->path);
	free(table);
}

static void warn_full(struct jit_table *table, const char *limit, bool is_setting)
{
	struct catalog *catalog = &table->context->catalog;
	table->is_full = true;
	catalog_warn(catalog, "perf-map-limit", catalog_string(catalog, table->path),
		     "The %s %s is past %s. Its later entries could replace any earlier one, so it names nothing from "
		     "there on.%s",
		     table->format->noun, table->path, limit,
		     is_setting ? " An administrator can raise the limit in hotasmd.conf." : "");
}

void jit_table_poll(struct jit_table *table, uint64_t time_ns)
{
	struct stat status;
	if (table->polled_ns > time_ns)
		return;
	uint64_t now = now_ns();
	if (fstat(table->fd, &status) < 0)
		return;
	if (status.st_size != table->status.st_size ||
	    timespec_ns(status.st_mtim) != timespec_ns(table->status.st_mtim)) {
		table->changes++;
		if ((uint64_t)status.st_size < (table->pending.count ? table->pending_offset : table->consumed))
			jit_table_restart(table);
		if ((uint64_t)status.st_size > MAX_JIT_FILE_BYTES && !table->is_full)
			warn_full(table, "the size limit of 4 GiB", false);
		if (!table->is_full)
			table->format->read(table, &status);
	}
	table->status = status;
	table->polled_ns = now;
}

size_t jit_table_read(const struct jit_table *table, void *buffer, size_t size, uint64_t offset)
{
	ssize_t got = pread(table->fd, buffer, size, (off_t)offset);
	size_t done = got > 0 ? (size_t)got : 0;
	struct cursor pending = cursor_of(table->pending.items, table->pending.count);
	if (cursor_skip(&pending, offset + done - table->pending_offset) < 0)
		return done;
	size_t more = MIN(size - done, pending.left);
	cursor_copy(&pending, (uint8_t *)buffer + done, more);
	return done + more;
}

struct arrival jit_table_arrival_now(const struct jit_table *table, const struct stat *status)
{
	uint64_t now = now_ns(), modified = modified_ns(status);
	return (struct arrival){ .absent_until_ns = table->polled_ns,
				 .present_since_ns = MAX(MIN(now, modified), table->polled_ns) };
}

bool jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t file_offset, struct arrival arrival)
{
	if (table->index.ranges.count >= table->context->limits.jit_entries) {
		warn_full(table, "the limit \"perf-map-entries\"", true);
		return false;
	}
	if (memory_budget_check_spent(&table->context->budget)) {
		warn_full(table, "what fits in \"resolver-memory\"", true);
		return false;
	}
	arrival.first_entry = (uint32_t)table->index.ranges.count;
	if (table->arrivals.count == 0 ||
	    table->arrivals.items[table->arrivals.count - 1].present_since_ns != arrival.present_since_ns)
		vec_add(&table->arrivals, arrival);
	range_index_add(&table->index, start, (uint32_t)size, (uint32_t)file_offset);
	return true;
}

static const struct arrival *arrival_of(const struct jit_table *table, uint32_t entry)
{
	return &table->arrivals.items[vec_partition_point(&table->arrivals, it->first_entry <= entry) - 1];
}

uint32_t jit_table_find(struct jit_table *table, uint64_t address, uint64_t time_ns, uint32_t limit)
{
	uint32_t entry = table->is_full ? NO_RANGE : range_index_find(&table->index, address, limit);
	for (bool is_newest = true; entry != NO_RANGE; is_newest = false) {
		const struct arrival *arrival = arrival_of(table, entry);
		if (arrival->present_since_ns <= time_ns)
			return entry;
		uint32_t older = range_index_find(&table->index, address, entry);
		/* Without timestamps, an entry may be written well after its code first ran. So the oldest entry for an
		 * address also counts for earlier samples, unless a newer one competes with it. */
		if (older == NO_RANGE && !table->has_timestamps)
			return is_newest ? entry : RANGE_IN_DOUBT;
		if (time_ns > arrival->absent_until_ns)
			return RANGE_IN_DOUBT;
		entry = older;
	}
	return NO_RANGE;
}
