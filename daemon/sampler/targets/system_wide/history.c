#include "daemon/sampler/targets/system_wide/history.h"

#include "common/map.h"

/* A process with more mappings than fit is read from /proc instead. A compiler's take 2 KiB. */
#define MAX_PROCESS_MAPPING_BYTES (32 * KIB)
#define MAX_ALL_MAPPING_BYTES (16 * MIB)

enum preview_kind {
	PREVIEW_CHANGE,
	PREVIEW_EXEC
};

struct history {
	struct map by_pid;
	struct map previews; /* by pid and enum preview_kind: the latest time */
	size_t mapping_bytes;
	uint64_t lost_until_ns, previewed_loss_ns;
};

struct history *history_new(void)
{
	return xcalloc(1, sizeof(struct history));
}

static void drop_mappings(struct history *history, struct process_history *process)
{
	history->mapping_bytes -= process->mappings.count;
	vec_free(&process->mappings);
	process->has_all_mappings = false;
}

static void free_entry(struct history *history, struct process_history *process)
{
	drop_mappings(history, process);
	free(process);
}

static void forget_all(struct history *history)
{
	map_foreach(slot, &history->by_pid)
		free_entry(history, map_slot_pointer(slot));
	map_clear(&history->by_pid);
}

void history_free(struct history *history)
{
	if (!history)
		return;
	forget_all(history);
	map_clear(&history->previews);
	free(history);
}

struct process_history *history_find(const struct history *history, pid_t pid)
{
	return map_get_pointer(&history->by_pid, (uint64_t)pid, 0);
}

struct process_history *history_find_or_add(struct history *history, pid_t pid)
{
	struct process_history *process = history_find(history, pid);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		map_put_pointer(&history->by_pid, (uint64_t)pid, 0, process);
	}
	return process;
}

static void add_to_mappings(struct history *history, struct process_history *process, const void *bytes, size_t size)
{
	if (process->mappings.count + size > MAX_PROCESS_MAPPING_BYTES ||
	    history->mapping_bytes + size > MAX_ALL_MAPPING_BYTES)
		drop_mappings(history, process);
	if (!process->has_all_mappings)
		return;
	vec_append(&process->mappings, bytes, size);
	history->mapping_bytes += size;
}

bool history_next_mapping(struct cursor *mappings, struct mapping_record *ret, const char **ret_path)
{
	return cursor_read(mappings, ret) == 0 && cursor_string(mappings, ret_path) == 0;
}

static void on_new_process(struct history *history, const struct sideband_record *record)
{
	struct process_history *process = history_find_or_add(history, record->pid);
	drop_mappings(history, process);
	*process = (struct process_history){ .parent = record->parent_pid, .born_ns = record->time_ns };
	const struct process_history *parent = history_find(history, record->parent_pid);
	if (!parent || parent == process)
		return;
	memcpy(process->name, parent->name, sizeof(process->name));
	process->has_all_mappings = parent->has_all_mappings;
	add_to_mappings(history, process, parent->mappings.items, parent->mappings.count);
}

static void on_exec(struct history *history, const struct sideband_record *record)
{
	struct process_history *process = history_find_or_add(history, record->pid);
	drop_mappings(history, process);
	copy_text(process->name, sizeof(process->name), record->text);
	process->exec_ns = process->changed_ns = record->time_ns;
	process->exited_ns = 0;
	process->has_all_mappings = process->is_loading = true;
}

static void on_mapping(struct history *history, const struct sideband_record *record)
{
	struct process_history *process = history_find_or_add(history, record->pid);
	process->changed_ns = record->time_ns;
	/* An exit record between an exec and its first mapping was only a sign of privilege. */
	if (process->is_loading)
		process->exited_ns = 0;
	process->is_loading = false;
	add_to_mappings(history, process, &record->mapping, sizeof(record->mapping));
	add_to_mappings(history, process, record->text, strlen(record->text) + 1);
}

static void forget_preview(struct history *history, const struct sideband_record *record, enum preview_kind kind)
{
	uint64_t time_ns = map_get(&history->previews, (uint64_t)record->pid, kind);
	if (time_ns && time_ns <= record->time_ns)
		map_put(&history->previews, (uint64_t)record->pid, kind, 0);
}

void history_apply(struct history *history, const struct sideband_record *record)
{
	forget_preview(history, record, PREVIEW_CHANGE);
	forget_preview(history, record, PREVIEW_EXEC);
	/* A task outside the daemon's pid namespace has the pid 0. */
	if (record->time_ns < history->lost_until_ns || record->pid <= 0)
		return;
	if (record->type == SIDEBAND_MAPPING)
		on_mapping(history, record);
	if (record->pid != record->tid)
		return;
	if (record->type == SIDEBAND_FORK)
		on_new_process(history, record);
	else if (record->type == SIDEBAND_EXEC)
		on_exec(history, record);

	struct process_history *process = history_find(history, record->pid);
	if (process && record->type == SIDEBAND_NAME)
		copy_text(process->name, sizeof(process->name), record->text);
	if (process && record->type == SIDEBAND_EXIT) {
		process->exited_ns = record->time_ns;
		process->has_gained_privilege |= process->is_loading;
	}
}

void history_note_loss(struct history *history, uint64_t until_ns)
{
	history->lost_until_ns = until_ns;
	forget_all(history);
}

static void note_preview(struct history *history, const struct sideband_record *record, enum preview_kind kind)
{
	if (record->time_ns > map_get(&history->previews, (uint64_t)record->pid, kind))
		map_put(&history->previews, (uint64_t)record->pid, kind, record->time_ns);
}

void history_preview(struct history *history, const struct sideband_record *record)
{
	/* A new process with a known pid is as much another program as an exec is. */
	bool is_exec = record->type == SIDEBAND_EXEC || (record->type == SIDEBAND_FORK && record->pid == record->tid);
	if (is_exec)
		note_preview(history, record, PREVIEW_EXEC);
	if (is_exec || record->type == SIDEBAND_MAPPING)
		note_preview(history, record, PREVIEW_CHANGE);
}

void history_preview_loss(struct history *history, uint64_t until_ns)
{
	history->previewed_loss_ns = until_ns;
}

static uint64_t latest_ns(const struct history *history, pid_t pid, enum preview_kind kind)
{
	uint64_t time_ns = map_get(&history->previews, (uint64_t)pid, kind);
	time_ns = MAX(time_ns, MAX(history->lost_until_ns, history->previewed_loss_ns));
	const struct process_history *process = history_find(history, pid);
	if (!process)
		return time_ns;
	time_ns = MAX(time_ns, process->born_ns);
	return MAX(time_ns, kind == PREVIEW_EXEC ? process->exec_ns : process->changed_ns);
}

uint64_t history_last_change_ns(const struct history *history, pid_t pid)
{
	return latest_ns(history, pid, PREVIEW_CHANGE);
}

uint64_t history_last_exec_ns(const struct history *history, pid_t pid)
{
	return latest_ns(history, pid, PREVIEW_EXEC);
}

void history_sweep(struct history *history, uint64_t before_ns)
{
	_cleanup_vec_ u64_vec pids = { 0 };
	map_foreach(slot, &history->by_pid) {
		struct process_history *process = map_slot_pointer(slot);
		if (process->exited_ns == 0 || process->exited_ns >= before_ns)
			continue;
		vec_add(&pids, slot->a);
		free_entry(history, process);
	}
	vec_foreach(pid, &pids)
		map_put(&history->by_pid, *pid, 0, 0);
}
