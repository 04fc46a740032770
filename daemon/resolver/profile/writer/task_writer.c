#include "daemon/resolver/profile/writer/task_writer.h"

void task_writer_clear(struct task_writer *writer)
{
	vec_free(&writer->thread_rows);
	vec_free(&writer->threads);
}

static bool is_listed(const struct process_label *process, uint64_t start_ns)
{
	bool is_unused = process->pid == 0 && process->name == 0 && process->job.id == 0;
	return !is_unused && !process->is_within_pause && !(process->has_ended && process->job.end_ns < start_ns);
}

void task_writer_prepare(struct task_writer *writer, const struct task_source *tasks)
{
	const thread_vec *threads = tasks->threads;
	vec_at(&writer->thread_rows, threads->count);
	for (uint32_t number = 1; number < threads->count; number++) {
		uint32_t process = threads->items[number].process;
		if (process != 0 && is_listed(&tasks->processes->items[process], tasks->start_ns))
			task_writer_reach(writer, number);
	}
}

bool task_writer_has_lost_threads(const struct task_writer *writer, const thread_vec *threads)
{
	vec_foreach(number, &writer->threads)
		if (*number >= threads->count || threads->items[*number].process == 0)
			return true;
	return false;
}

static void write_process(struct reached_rows *names, const struct process_label *process,
			  struct compressor *compressor)
{
	Hotasm__Process out = HOTASM__PROCESS__INIT;
	out.pid = process->pid;
	out.name = reached_string(names, process->name);
	out.id = process->job.id;
	out.parent_id = process->job.parent_id;
	out.revision = process->job.revision;
	out.start_ns = process->job.start_ns;
	out.end_ns = process->job.end_ns;
	out.cgroup = reached_string(names, process->cgroup);
	out.is_kernel_thread = process->is_kernel_thread;
	out.has_ended = process->has_ended;
	out.command_line = (Hotasm__Process__CommandLine)process->job.command_line;
	out.arguments = (ProtobufCBinaryData){ process->arguments.left, (uint8_t *)process->arguments.at };
	compressor_add_element(compressor, "processes", &out.base);
}

/* Returns the row of each process, by its number. A process that has moved between resolvers has had several numbers,
 * which share a row. */
static uint32_t *write_processes(const struct task_writer *writer, const struct task_source *tasks,
				 struct reached_rows *names, struct compressor *compressor)
{
	const process_label_vec *processes = tasks->processes;
	_cleanup_free_ bool *has_thread = xcalloc(processes->count, sizeof(*has_thread));
	vec_foreach(number, &writer->threads)
		has_thread[tasks->threads->items[*number].process] = true;

	uint32_t *rows = xcalloc(processes->count, sizeof(*rows));
	_cleanup_(map_clear) struct map rows_by_id = { 0 }; /* each plus 1 */
	_cleanup_vec_ u32_vec latest = { 0 };               /* for each row, the number with the highest revision */
	_cleanup_vec_ u32_vec cgroups = {
		0
	}; /* for each row; only a resolver that has samples of a process knows it */
	for (uint32_t number = 1; number < processes->count; number++) {
		const struct process_label *process = &processes->items[number];
		if (!has_thread[number] && !is_listed(process, tasks->start_ns))
			continue;
		uint64_t found = process->job.id ? map_get(&rows_by_id, process->job.id, 0) : 0;
		rows[number] = (uint32_t)(found ? found - 1 : latest.count);
		map_put(&rows_by_id, process->job.id, 0, rows[number] + 1);
		uint32_t *best = vec_at(&latest, rows[number]);
		if (!found || process->job.revision >= processes->items[*best].job.revision)
			*best = number;
		uint32_t *cgroup = vec_at(&cgroups, rows[number]);
		if (process->cgroup)
			*cgroup = process->cgroup;
	}
	for (size_t row = 0; row < latest.count; row++) {
		struct process_label process = processes->items[latest.items[row]];
		if (process.cgroup == 0)
			process.cgroup = cgroups.items[row];
		write_process(names, &process, compressor);
	}
	return rows;
}

static void write_thread(const struct task_writer *writer, const struct thread *thread, uint32_t process_row,
			 struct reached_rows *names, struct compressor *compressor)
{
	const u32_vec *rows = &writer->thread_rows;
	uint32_t owner = thread->awaited_owner;
	Hotasm__Thread out = HOTASM__THREAD__INIT;
	out.process = process_row;
	out.tid = thread->tid;
	out.name = reached_string(names, thread->name);
	out.java_state = reached_string(names, thread->java_state);
	out.awaited = reached_string(names, thread->awaited);
	out.awaited_owner = owner < rows->count ? rows->items[owner] : 0;
	out.kernel_name = reached_string(names, thread->kernel_name);
	out.virtual_thread = reached_string(names, thread->virtual_thread);
	out.has_allocated_bytes = thread->has_allocated_bytes;
	out.allocated_bytes = thread->allocated_bytes;
	out.allocation_ns = thread->allocation_ns;
	out.is_allocation_partial = thread->is_allocation_partial;
	out.cpu_ns = thread->cpu_ns;
	compressor_add_element(compressor, "threads", &out.base);
}

void task_writer_write(const struct task_writer *writer, const struct task_source *tasks, struct reached_rows *names,
		       struct compressor *compressor)
{
	_cleanup_free_ uint32_t *process_rows = write_processes(writer, tasks, names, compressor);
	vec_foreach(number, &writer->threads) {
		const struct thread *thread = &tasks->threads->items[*number];
		write_thread(writer, thread, process_rows[thread->process], names, compressor);
	}
}
