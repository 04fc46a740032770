#include "common/os/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/os/io.h"

int proc_open(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", pid);
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

static bool next_number(struct cursor *line, uint64_t *ret)
{
	cursor_skip_blanks(line);
	return cursor_decimal(line, ret) == 0;
}

/* The number at `index` in a line of numbers, or UINT64_MAX if there is none. */
static uint64_t nth_number(struct cursor line, unsigned index)
{
	uint64_t number = 0;
	for (unsigned i = 0; i <= index; i++)
		if (!next_number(&line, &number))
			return UINT64_MAX;
	return number;
}

static unsigned read_ids(struct cursor line, pid_t ids[MAX_PID_LEVELS])
{
	unsigned count = 0;
	for (uint64_t id; count < MAX_PID_LEVELS && next_number(&line, &id);)
		ids[count++] = (pid_t)id;
	return count;
}

int proc_parse_status(struct cursor input, struct proc_status *ret, u32_vec *groups)
{
	struct proc_status status = { .uid = (uid_t)-1, .gid = (gid_t)-1 };
	struct cursor line;
	while (cursor_field(&input, '\n', &line)) {
		if (cursor_accept(&line, "Tgid:"))
			status.tgid = (pid_t)nth_number(line, 0);
		else if (cursor_accept(&line, "PPid:"))
			status.parent = (pid_t)nth_number(line, 0);
		else if (cursor_accept(&line, "Uid:"))
			status.uid = (uid_t)nth_number(line, 1);
		else if (cursor_accept(&line, "Gid:"))
			status.gid = (gid_t)nth_number(line, 1);
		else if (cursor_accept(&line, "NStgid:"))
			read_ids(line, status.tgids);
		else if (cursor_accept(&line, "NSpid:"))
			status.level_count = read_ids(line, status.tids);
		else if (cursor_accept(&line, "CapEff:\t"))
			cursor_hex(&line, &status.capabilities);
		else if (groups && cursor_accept(&line, "Groups:"))
			for (uint64_t group; next_number(&line, &group);)
				vec_add(groups, (uint32_t)group);
	}
	if (status.tgid <= 0 || status.level_count == 0 || status.uid == (uid_t)-1 || status.gid == (gid_t)-1)
		return -ESRCH;
	*ret = status;
	return 0;
}

int proc_read_status(int dir_fd, struct proc_status *ret, u32_vec *groups)
{
	_cleanup_vec_ byte_vec text = { 0 };
	int r = io_read_file(dir_fd, "status", MAX_PROC_FILE_BYTES, &text);
	return r < 0 ? r : proc_parse_status(cursor_of(text.items, text.count), ret, groups);
}

int proc_parse_stat(struct cursor input, struct proc_stat *ret)
{
	enum {
		FIELD_STATE = 3,
		FIELD_PARENT = 4,
		FIELD_FLAGS = 9,
		FIELD_STARTED = 22,
		FIELD_CODE_START = 26,
		FIELD_STACK_START = 28
	};
	const uint64_t kernel_thread_flag = 0x00200000; /* the kernel's PF_KTHREAD */
	const uint64_t not_execed_flag = 0x00000040;    /* and its PF_FORKNOEXEC */
	struct cursor field;
	if (cursor_until(&input, '(', &field) < 0)
		return -EBADMSG;
	/* The task's name, in parentheses, can itself hold a ")", so the last one in the line ends it. */
	const uint8_t *name_end = memrchr(input.at, ')', input.left);
	if (!name_end || cursor_take(&input, (size_t)(name_end - input.at), &field) < 0)
		return -EBADMSG;
	struct proc_stat stat = { 0 };
	cursor_copy(&field, stat.name, MIN(field.left, sizeof(stat.name) - 1));

	cursor_accept(&input, ")");
	cursor_skip_blanks(&input);
	bool is_loaded = false;
	int index = FIELD_STATE;
	for (; index <= FIELD_STACK_START && cursor_field(&input, ' ', &field); index++) {
		if (index == FIELD_STATE) {
			cursor_read(&field, &stat.state);
		} else if (index == FIELD_PARENT) {
			stat.parent = (pid_t)nth_number(field, 0);
		} else if (index == FIELD_FLAGS) {
			stat.is_kernel_thread = nth_number(field, 0) & kernel_thread_flag;
			stat.has_execed = !(nth_number(field, 0) & not_execed_flag);
		} else if (index == FIELD_STARTED) {
			stat.started_ns = nth_number(field, 0) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
		} else if (index == FIELD_CODE_START) {
			is_loaded = nth_number(field, 0) != 0;
		} else if (index == FIELD_STACK_START && is_loaded) {
			stat.stack_start = nth_number(field, 0);
		}
	}
	if (index <= FIELD_STARTED)
		return -EBADMSG;
	*ret = stat;
	return 0;
}

int proc_read_stat(int dir_fd, const char *path, struct proc_stat *ret)
{
	char text[1024];
	int r = io_read_text(dir_fd, path, text, sizeof(text));
	return r < 0 ? r : proc_parse_stat(cursor_of_text(text), ret);
}

struct proc_memory proc_parse_memory(struct cursor input)
{
	enum {
		RESIDENT = 1,
		SHARED,
		DATA = 5,
		FIELDS
	};
	uint64_t pages[FIELDS] = { 0 };
	for (size_t i = 0; i < FIELDS && cursor_decimal(&input, &pages[i]) == 0; i++)
		cursor_skip_blanks(&input);
	uint64_t page_bytes = (uint64_t)getpagesize();
	return (struct proc_memory){ (pages[RESIDENT] - MIN(pages[SHARED], pages[RESIDENT])) * page_bytes,
				     pages[DATA] * page_bytes };
}

int proc_open_statm(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/statm", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

struct proc_memory proc_read_memory(int statm_fd)
{
	char text[128];
	ssize_t got = pread(statm_fd, text, sizeof(text), 0);
	return proc_parse_memory(cursor_of(text, (size_t)MAX(got, 0)));
}

int64_t proc_parse_clock_offset_ns(struct cursor input)
{
	uint64_t seconds, nanoseconds;
	if (!cursor_accept(&input, "monotonic"))
		return 0;
	cursor_skip_blanks(&input);
	/* As in any timespec, the sign belongs to the seconds alone. */
	bool is_negative = cursor_accept(&input, "-");
	if (!next_number(&input, &seconds) || !next_number(&input, &nanoseconds))
		return 0;
	if (seconds >= INT64_MAX / NS_PER_S || nanoseconds >= NS_PER_S)
		return 0;
	int64_t whole_ns = (int64_t)(seconds * NS_PER_S);
	return (is_negative ? -whole_ns : whole_ns) + (int64_t)nanoseconds;
}

int proc_parse_syscall(struct cursor input, uint64_t *ret_sp, uint64_t *ret_pc)
{
	/* The "syscall" file has the call's number, its arguments unless the number is -1, the stack pointer and the
	 * pc. */
	struct cursor sp_word = { 0 }, pc_word = { 0 }, word;
	unsigned count = 0;
	for (; cursor_field(&input, ' ', &word); count++) {
		sp_word = pc_word;
		pc_word = word;
	}
	uint64_t sp, pc;
	if (count < 3 || cursor_hex(&sp_word, &sp) < 0 || cursor_hex(&pc_word, &pc) < 0)
		return -EBADMSG;
	*ret_sp = sp;
	*ret_pc = pc;
	return 0;
}

static bool lists_controller(struct cursor list, const char *controller)
{
	if (!controller[0])
		return list.left == 0;
	for (struct cursor name; cursor_field(&list, ',', &name);)
		if (cursor_accept(&name, controller) && name.left == 0)
			return true;
	return false;
}

int proc_parse_cgroup(struct cursor input, const char *controller, struct cursor *ret_path)
{
	for (struct cursor line, number, controllers; cursor_field(&input, '\n', &line);) {
		if (cursor_until(&line, ':', &number) < 0 || cursor_until(&line, ':', &controllers) < 0)
			continue;
		struct cursor path = line;
		if (lists_controller(controllers, controller) && cursor_accept(&line, "/")) {
			*ret_path = path;
			return 0;
		}
	}
	return -ENOENT;
}

int proc_parse_mapping(struct cursor line, struct proc_mapping *ret)
{
	struct proc_mapping mapping;
	char permissions[4];
	struct cursor device;
	if (cursor_hex(&line, &mapping.start) < 0 || !cursor_accept(&line, "-") ||
	    cursor_hex(&line, &mapping.end) < 0 || !cursor_accept(&line, " ") || cursor_read(&line, &permissions) < 0 ||
	    !cursor_accept(&line, " ") || cursor_hex(&line, &mapping.file_offset) < 0 || !cursor_accept(&line, " ") ||
	    cursor_until(&line, ' ', &device) < 0 || cursor_decimal(&line, &mapping.inode) < 0)
		return -EBADMSG;
	cursor_skip_blanks(&line);
	mapping.is_executable = permissions[2] == 'x';
	mapping.is_writable = permissions[1] == 'w';
	mapping.is_shared = permissions[3] == 's';
	mapping.path = line;
	*ret = mapping;
	return 0;
}

bool proc_is_same(int fd, int other_dir_fd, const char *other_path)
{
	struct stat a, b;
	return fstat(fd, &a) == 0 && fstatat(other_dir_fd, other_path, &b, 0) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}
