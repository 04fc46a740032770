#include "daemon/resolver/process/capture.h"

#include "daemon/capture_walk.h"

CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address)
{
	return process_read(*(const struct process **)memory, address, buffer, size);
}

void capture_send_plan(const struct process *process, const struct capture_plan *plan)
{
	struct resolver_context *context = process->context;
	if (context->has_stacks && context->may_read_memory)
		vec_add(&context->plans, { process->sampler_number, process->revision, *plan });
}

uint32_t capture_read_stamp(const struct process *process, const struct capture_plan *plan, uint64_t code)
{
	struct capture_buffer buffer = { 0 };
	return capture_stamp(&process, &buffer, plan, code);
}

const char *capture_obstacle(enum capture_state state)
{
	switch (state) {
	case CAPTURE_NEEDS_BPF:
		return "only BPF can read them, and this trial used the perf backend. Use --backend bpf.";
	case CAPTURE_NEEDS_ROOT:
		return "only BPF can read them, which needs a daemon that runs as root. Use the system's hotasmd.";
	case CAPTURE_NEEDS_KERNEL:
		return "only BPF can read them, and copying stacks with BPF can freeze this kernel. Linux 6.1.36, "
		       "6.3.10 and 6.4 have mended that.";
	case CAPTURE_FAILED:
		return "only BPF can read them, and the kernel would not run the program for that. It needs BTF "
		       "(/sys/kernel/btf/vmlinux) and a daemon outside any user namespace, and it follows at most 4096 "
		       "Python processes at once.";
	default:
		return NULL;
	}
}
