#include "daemon/resolver/task_table.h"

#include "common/os/clock.h"

void task_table_init(struct task_table *table, struct resolver_context *context, bool is_snapshot)
{
	*table = (struct task_table){ context, .gone = process_new(context, 0), .is_snapshot = is_snapshot };
	vec_at(&table->labels, 0);
	vec_at(&table->threads, 0);
	vec_at(&table->processes, 0);
}

static void free_process(struct process *process)
{
	runtimes_forget(process);
	process_free(process);
}

static void drop_arguments(struct task_table *table, struct process_label *label)
{
	table->argument_bytes -= label->arguments.left;
	free((void *)label->arguments.at);
	label->arguments = cursor_of(NULL, 0);
}

void task_table_clear(struct task_table *table)
{
	vec_foreach(process, &table->living)
		free_process(*process);
	free_process(table->gone);
	vec_foreach(label, &table->labels)
		drop_arguments(table, label);
	vec_free(&table->labels);
	vec_free(&table->threads);
	vec_free(&table->free_labels);
	vec_free(&table->free_threads);
	vec_free(&table->processes);
	vec_free(&table->living);
	map_clear(&table->process_rows);
	map_clear(&table->thread_rows);
}

static void watch_threads(struct task_table *table, struct process *process, enum watch_moment moment)
{
	runtimes_watch_threads(process, &table->threads, moment, table->begin_ns);
}

static void subtract_time(struct job_record *job, uint64_t ns)
{
	job->start_ns -= MIN(job->start_ns, ns);
	job->end_ns -= MIN(job->end_ns, ns);
}

void task_table_begin(struct task_table *table, uint64_t begin_ns)
{
	vec_foreach(label, &table->labels)
		subtract_time(&label->job, begin_ns - MIN(begin_ns, table->begin_ns));
	table->begin_ns = begin_ns;
	vec_foreach(process, &table->living) {
		if (table->is_snapshot)
			runtimes_prepare_snapshot(*process);
		else
			watch_threads(table, *process, WATCH_BEGIN);
	}
}

void task_table_set_paused(struct task_table *table, bool is_paused, uint64_t time_ns)
{
	if (table->context->is_paused == is_paused)
		return;
	table->context->is_paused = is_paused;
	vec_foreach(process, &table->living)
		runtimes_watch_threads(*process, &table->threads, is_paused ? WATCH_PAUSE : WATCH_RESUME,
				       table->begin_ns + time_ns);
}

static struct process *find_or_add_process(struct task_table *table, uint64_t number)
{
	uint32_t row = task_table_process_row(table, number);
	if (row && table->processes.items[row])
		return table->processes.items[row];
	row = table_add(&table->labels, &table->free_labels, { 0 });
	map_put(&table->process_rows, number, 0, row);
	struct process *process = *vec_at(&table->processes, row) = process_new(table->context, row);
	process->living_index = table->living.count;
	vec_add(&table->living, process);
	return process;
}

static void end_process(struct task_table *table, struct process *process)
{
	struct process *last = table->living.items[--table->living.count];
	last->living_index = process->living_index;
	table->living.items[last->living_index] = last;
	table->processes.items[process->number] = NULL;
	table->labels.items[process->number].left_ns = now_ns();
	free_process(process);
}

static void update_label(struct task_table *table, const struct process *process, const struct job_record *job,
			 struct cursor arguments, bool has_room)
{
	struct process_label *label = &table->labels.items[process->number];
	label->pid = process->pid;
	label->name = process->name;
	label->is_kernel_thread = process->is_kernel_thread;
	label->job = *job;
	label->has_ended = job->end_ns != 0;
	label->is_within_pause = label->has_ended && job->end_ns == job->start_ns;
	subtract_time(&label->job, table->begin_ns);

	bool was_copied = job->command_line == COMMAND_LINE_WHOLE || job->command_line == COMMAND_LINE_CUT;
	if (!was_copied || arguments.left > 0)
		drop_arguments(table, label);
	if (arguments.left > 0 && has_room) {
		label->arguments = cursor_of(xcopy(arguments.at, arguments.left), arguments.left);
		table->argument_bytes += arguments.left;
	}
	if (was_copied && label->arguments.left == 0)
		label->job.command_line = COMMAND_LINE_NO_ROOM;
}

static void change_process(struct task_table *table, struct process *process, const struct process_record *record,
			   const int fds[PROCESS_FD_COUNT])
{
	if ((record->change == PROCESS_ENDED || record->change == PROCESS_EXECED) && !table->is_snapshot)
		watch_threads(table, process, WATCH_END);
	/* At an exec the runtimes are told first, since flushing needs the old program's mappings and memory. */
	if (record->change == PROCESS_EXECED)
		runtimes_forget(process);
	process->sampler_number = record->process;
	process->revision = record->job.revision;
	struct process *parent = table->processes.items[task_table_process_row(table, record->parent)];
	if (record->change == PROCESS_FORKED && parent && parent != process && !process->root) {
		process_inherit(process, parent);
		runtimes_inherit(process, parent);
	}
	process_change(process, record, fds);
}

int task_table_on_process(struct task_table *table, struct cursor body, int *fds, size_t fd_count, bool has_room)
{
	struct process_record record;
	struct cursor arguments;
	if (cursor_read(&body, &record) < 0 || cursor_take(&body, record.argument_bytes, &arguments) < 0)
		return -EBADMSG;
	if (record.process == 0 || (size_t)__builtin_popcount(record.fd_mask) != fd_count)
		return -EBADMSG;
	int placed[PROCESS_FD_COUNT];
	for (unsigned i = 0; i < PROCESS_FD_COUNT; i++) {
		placed[i] = -1;
		if (record.fd_mask & 1U << i)
			placed[i] = take_fd(fds++);
	}
	if (record.process == 1 && record.change == PROCESS_EXECED)
		table->context->catalog.program_path = table->context->catalog.program_build_id = 0;
	struct process *process = find_or_add_process(table, record.process);
	change_process(table, process, &record, placed);
	update_label(table, process, &record.job, arguments, has_room);
	if (record.change == PROCESS_ENDED)
		end_process(table, process);
	return 0;
}

int task_table_on_cgroup(struct task_table *table, struct cursor body)
{
	struct cgroup_record record;
	const char *path;
	if (cursor_read(&body, &record) < 0 || cursor_string(&body, &path) < 0)
		return -EBADMSG;
	uint32_t row = task_table_process_row(table, record.process);
	if (row == 0)
		return -EBADMSG;
	table->labels.items[row].cgroup = catalog_string(&table->context->catalog, path);
	return 0;
}

/* A runtime's whole name stands while the kernel's is unchanged, or changes to its beginning. Otherwise the thread has
 * been renamed, and the kernel's name is the best there is until the runtime reads the new one. */
static void set_kernel_name(struct catalog *catalog, struct thread *thread, const char *name)
{
	uint32_t string = catalog_string(catalog, name);
	bool agrees = string == thread->kernel_name || starts_with(catalog_text(catalog, thread->name), name);
	thread->kernel_name = thread->kernel_name && agrees ? string : 0;
	if (!thread->kernel_name)
		thread->name = string;
}

int task_table_on_thread(struct task_table *table, struct cursor body)
{
	struct thread_record record;
	if (cursor_read(&body, &record) < 0 || record.thread == 0)
		return -EBADMSG;
	uint32_t process = task_table_process_row(table, record.process);
	/* A thread's last record comes some time after the end of its process, whose row may be gone by then. */
	if (process == 0)
		return table->has_freed_labels ? 0 : -EBADMSG;
	uint32_t row = task_table_thread_row(table, record.thread);
	if (row == 0) {
		row = table_add(&table->threads, &table->free_threads, { 0 });
		map_put(&table->thread_rows, record.thread, 0, row);
	}

	_cleanup_free_ char *name = xstrndup(record.name, sizeof(record.name));
	struct thread *thread = &table->threads.items[row];
	thread->process = process;
	thread->tid = record.tid;
	thread->inner_tid = record.inner_tid;
	thread->is_young = record.is_young;
	set_kernel_name(&table->context->catalog, thread, name);
	thread->cpu_ns = record.cpu_ns;
	if (record.has_ended) {
		thread->left_ns = now_ns();
		thread->last_stack = 0;
	}
	return 0;
}

void task_table_flush(struct task_table *table)
{
	vec_foreach(process, &table->living) {
		watch_threads(table, *process, table->is_snapshot ? WATCH_SNAPSHOT : WATCH_CHECKPOINT);
		runtimes_flush(*process);
	}
}

static bool had_left(uint64_t left_ns, uint64_t before_ns)
{
	return left_ns != 0 && left_ns < before_ns;
}

static void collect_threads(struct task_table *table, uint64_t before_ns, const bool *is_counted, struct marks *marks)
{
	_cleanup_free_ bool *is_kept = xcalloc(table->threads.count, sizeof(*is_kept));
	is_kept[0] = true;
	for (size_t row = 1; row < table->threads.count; row++) {
		const struct thread *thread = &table->threads.items[row];
		bool is_old = had_left(thread->left_ns, before_ns) ||
			      had_left(table->labels.items[thread->process].left_ns, before_ns);
		is_kept[row] = thread->process != 0 && (is_counted[row] || !is_old);
	}
	vec_foreach(thread, &table->threads)
		if (!is_kept[thread->awaited_owner])
			thread->awaited_owner = 0;
	map_retain(&table->thread_rows, is_kept[it->value]);
	table_retain(&table->threads, &table->free_threads, is_kept);
	vec_foreach(thread, &table->threads) {
		const uint32_t strings[] = { thread->name, thread->kernel_name, thread->java_state, thread->awaited,
					     thread->virtual_thread };
		for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
			marks_keep_string(marks, strings[i]);
	}
}

static void collect_labels(struct task_table *table, uint64_t before_ns, struct marks *marks)
{
	_cleanup_free_ bool *is_kept = xcalloc(table->labels.count, sizeof(*is_kept));
	vec_foreach(thread, &table->threads)
		is_kept[thread->process] = true;
	for (size_t row = 1; row < table->labels.count; row++) {
		struct process_label *label = &table->labels.items[row];
		is_kept[row] |=
			table->processes.items[row] || (label->left_ns != 0 && !had_left(label->left_ns, before_ns));
		if (is_kept[row]) {
			marks_keep_string(marks, label->name);
			marks_keep_string(marks, label->cgroup);
		} else {
			drop_arguments(table, label);
		}
		table->has_freed_labels |= !is_kept[row];
	}
	map_retain(&table->process_rows, is_kept[it->value]);
	table_retain(&table->labels, &table->free_labels, is_kept);
}

void task_table_collect(struct task_table *table, uint64_t before_ns, const bool *is_counted, struct marks *marks)
{
	collect_threads(table, before_ns, is_counted, marks);
	collect_labels(table, before_ns, marks);
	vec_foreach(process, &table->living) {
		process_collect(*process, marks);
		runtimes_collect(*process, marks);
		if (!table->is_snapshot)
			watch_threads(table, *process, WATCH_COLLECTED);
	}
}
