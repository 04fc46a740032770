/* A task iterator that writes a struct bpf_task for each live thread: its name, state, CPU time and context-switch
 * count, and the registers with which it left user mode. From Linux 6.1 the sampler limits it to one process. */

#include "bpf/task_ids.h"

char LICENSE[] SEC("license") = "GPL";

struct iterator_context {
	struct {
		struct seq_file *output;
	} * iterator;
	struct task_struct *task;
};

SEC("iter/task")
int hotasm_tasks(struct iterator_context *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	__u64 ids = ids_of((__u64)task);
	if (read_field(int, task, layout.task_exit_state))
		return 0;

	struct bpf_task record = { .pid = ids >> 32, .tid = (__u32)ids };
	record.switches = read_field(__u64, task, layout.task_voluntary_switches) +
			  read_field(__u64, task, layout.task_forced_switches);
	record.is_on_cpu = read_field(__u8, task, layout.task_on_cpu);
	record.state = read_field(__u32, task, layout.task_state);
	record.cpu_ns = read_field(__u64, task, layout.task_cpu_time);
	record.thread_pointer = read_field(__u64, task, layout.task_thread_pointer);
	record.stack_start = stack_start_of((__u64)task);
	bpf_probe_read_kernel_str(record.name, sizeof(record.name), (const char *)task + layout.task_name);
	bpf_probe_read_kernel(&record.registers, sizeof(record.registers), (void *)bpf_task_pt_regs(task));
	bpf_seq_write(context->iterator->output, &record, sizeof(record));
	return 0;
}
