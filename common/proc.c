#include "common/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/bounds.h"
#include "common/io.h"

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

/* The number at `index` in a line of numbers, or all ones. */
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

int proc_read_status(int dir_fd, struct proc_status *ret, u32_vec *groups)
{
	_cleanup_vec_ byte_vec text = { 0 };
	int r = io_read_file(dir_fd, "status", MAX_PROC_FILE_BYTES, &text);
	if (r < 0)
		return r;

	struct proc_status status = { .uid = (uid_t)-1, .gid = (gid_t)-1 };
	struct cursor input = cursor_of(text.items, text.count), line;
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

int proc_read_stat(int dir_fd, const char *path, struct proc_stat *ret)
{
	enum {
		FIELD_STATE = 3,
		FIELD_PARENT = 4,
		FIELD_STARTED = 22
	};
	char text[1024];
	int r = io_read_text(dir_fd, path, text, sizeof(text));
	if (r < 0)
		return r;

	/* The name can hold anything, a closing parenthesis too. */
	char *name = strchr(text, '('), *name_end = strrchr(text, ')');
	if (!name || !name_end || name_end < name)
		return -EBADMSG;
	*name_end = '\0';
	struct proc_stat stat = { 0 };
	copy_text(stat.name, sizeof(stat.name), name + 1);

	struct cursor input = cursor_of_text(name_end + 1), field;
	cursor_skip_blanks(&input);
	for (int index = FIELD_STATE; cursor_field(&input, ' ', &field); index++) {
		if (index == FIELD_STATE) {
			cursor_read(&field, &stat.state);
		} else if (index == FIELD_PARENT) {
			stat.parent = (pid_t)nth_number(field, 0);
		} else if (index == FIELD_STARTED) {
			stat.started_ns = nth_number(field, 0) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
			*ret = stat;
			return 0;
		}
	}
	return -EBADMSG;
}

struct proc_memory proc_read_memory(pid_t pid)
{
	enum {
		RESIDENT = 1,
		SHARED,
		DATA = 5,
		FIELDS
	};
	char path[32], text[128] = "";
	uint64_t pages[FIELDS] = { 0 };
	snprintf(path, sizeof(path), "/proc/%d/statm", pid);
	io_read_text(AT_FDCWD, path, text, sizeof(text));
	struct cursor input = cursor_of_text(text);
	for (size_t i = 0; i < FIELDS && cursor_decimal(&input, &pages[i]) == 0; i++)
		cursor_skip_blanks(&input);
	uint64_t page_bytes = (uint64_t)getpagesize();
	return (struct proc_memory){ (pages[RESIDENT] - MIN(pages[SHARED], pages[RESIDENT])) * page_bytes,
				     pages[DATA] * page_bytes };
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
