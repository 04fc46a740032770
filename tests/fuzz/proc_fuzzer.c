/* The input is a file of /proc/PID. It goes to the parser of each. */
#include "tests/fuzz/fuzz.h"

#include "common/os/proc.h"

static void check_status(struct cursor input)
{
	struct proc_status status;
	_cleanup_vec_ u32_vec groups = { 0 };
	if (proc_parse_status(input, &status, &groups) < 0)
		return;
	assert(status.tgid > 0 && status.uid != (uid_t)-1 && status.gid != (gid_t)-1);
	assert(status.level_count >= 1 && status.level_count <= MAX_PID_LEVELS);
	assert(groups.count <= input.left);
}

static void check_stat(struct cursor input)
{
	struct proc_stat stat;
	if (proc_parse_stat(input, &stat) == 0)
		assert(memchr(stat.name, '\0', sizeof(stat.name)));
}

static void check_maps(struct cursor input)
{
	struct proc_mapping mapping;
	for (struct cursor line; cursor_field(&input, '\n', &line);)
		if (proc_parse_mapping(line, &mapping) == 0)
			assert(mapping.path.at >= line.at &&
			       mapping.path.at + mapping.path.left == line.at + line.left);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_of(data, size);
	check_status(input);
	check_stat(input);
	check_maps(input);

	/* Any result is acceptable from these; the sanitizers watch how they reach it. */
	uint64_t sp, pc;
	proc_parse_memory(input);
	proc_parse_cgroup(input, "", &(struct cursor){ 0 });
	proc_parse_cgroup(input, "perf_event", &(struct cursor){ 0 });
	proc_parse_clock_offset_ns(input);
	proc_parse_syscall(input, &sp, &pc);
	return 0;
}
