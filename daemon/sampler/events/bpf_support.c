#include "daemon/sampler/events/bpf_support.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#define FIRST_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */

struct member {
	const struct btf_type *type;
	uint32_t offset;
};

void bpf_support_silence(void)
{
	libbpf_set_print(NULL);
}

static const struct btf_type *type_of(const struct btf *btf, int id)
{
	id = id > 0 ? btf__resolve_type(btf, (uint32_t)id) : id;
	return id > 0 ? btf__type_by_id(btf, (uint32_t)id) : NULL;
}

/* Finds a member by name, also within anonymous structs and unions. The result's type is NULL if there is none. */
static struct member find_member(const struct btf *btf, struct member outer, const char *name)
{
	_cleanup_vec_ VEC(struct member) pending = { 0 };
	vec_add(&pending, outer);
	while (pending.count > 0) {
		outer = pending.items[--pending.count];
		for (uint32_t i = 0; outer.type && btf_is_composite(outer.type) && i < btf_vlen(outer.type); i++) {
			const struct btf_member *member = &btf_members(outer.type)[i];
			struct member found = { type_of(btf, (int)member->type),
						outer.offset + btf_member_bit_offset(outer.type, i) / 8 };
			if (streq(btf__name_by_offset(btf, member->name_off), name))
				return found;
			if (member->name_off == 0)
				vec_add(&pending, found);
		}
	}
	return (struct member){ 0 };
}

static int read_offsets(const struct btf *btf, struct kernel_layout *layout)
{
	const struct {
		const char *type, *members[3];
		uint32_t *offset;
	} wanted[] = {
		{ "task_struct", { "pid" }, &layout->task_tid },
		{ "task_struct", { "tgid" }, &layout->task_pid },
		{ "task_struct", { "thread_pid" }, &layout->task_pids },
		{ "task_struct", { "group_leader" }, &layout->task_leader },
		{ "task_struct", { "__state" }, &layout->task_state },
		{ "task_struct", { "exit_state" }, &layout->task_exit_state },
		{ "task_struct", { "on_cpu" }, &layout->task_on_cpu },
		{ "task_struct", { "comm" }, &layout->task_name },
		{ "task_struct", { "se", "sum_exec_runtime" }, &layout->task_cpu_time },
		{ "task_struct", { "nvcsw" }, &layout->task_voluntary_switches },
		{ "task_struct", { "nivcsw" }, &layout->task_forced_switches },
		{ "task_struct", { "real_parent" }, &layout->task_parent },
		{ "task_struct", { "thread", THREAD_POINTER_MEMBERS }, &layout->task_thread_pointer },
		{ "task_struct", { "mm" }, &layout->task_memory },
		{ "mm_struct", { "start_stack" }, &layout->memory_stack_start },
		{ "pid", { "level" }, &layout->pids_level },
		{ "pid", { "numbers" }, &layout->pids_numbers },
		{ "upid", { "nr" }, &layout->number_id },
		{ "upid", { "ns" }, &layout->number_namespace },
		{ "pid_namespace", { "ns", "inum" }, &layout->namespace_inode },
	};
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		struct member whole = { type_of(btf, btf__find_by_name_kind(btf, wanted[i].type, BTF_KIND_STRUCT)), 0 };
		struct member member = whole;
		for (size_t depth = 0; depth < ARRAY_SIZE(wanted[i].members) && wanted[i].members[depth]; depth++)
			member = find_member(btf, member, wanted[i].members[depth]);
		if (!member.type || !whole.type)
			return -EOPNOTSUPP;
		*wanted[i].offset = member.offset;
		if (streq(wanted[i].type, "upid"))
			layout->number_bytes = whole.type->size;
	}
	return 0;
}

int bpf_support_layout(bool needs_tasks, struct kernel_layout *ret)
{
	static struct kernel_layout known;
	struct stat status;
	if (stat("/proc/self/ns/pid", &status) < 0)
		return negative_errno();
	struct kernel_layout layout = known;
	layout.own_namespace = status.st_ino == FIRST_PID_NAMESPACE ? 0 : (uint32_t)status.st_ino;
	if ((needs_tasks || layout.own_namespace) && known.number_bytes == 0) {
		struct btf *btf = btf__load_vmlinux_btf();
		int r = btf ? read_offsets(btf, &layout) : -EOPNOTSUPP;
		btf__free(btf);
		if (r < 0)
			return r;
		known = layout;
	}
	*ret = layout;
	return 0;
}
