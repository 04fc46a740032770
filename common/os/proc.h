/* What the kernel says about a task in /proc. `dir_fd` is a descriptor of the task's directory. */
#pragma once

#include <sys/types.h>

#include "common/cursor.h"

#define TASK_NAME_BYTES 16
#define MAX_PID_LEVELS 33

struct proc_status {
	pid_t tgid, parent;
	uid_t uid; /* effective */
	gid_t gid;
	uint64_t capabilities; /* effective */
	/* The ids in each pid namespace, from that of /proc down to the task's own. */
	unsigned level_count;
	pid_t tgids[MAX_PID_LEVELS], tids[MAX_PID_LEVELS];
};

struct proc_stat {
	char name[TASK_NAME_BYTES];
	char state;
	bool is_kernel_thread;
	bool has_execed; /* since its fork */
	pid_t parent;
	uint64_t started_ns;  /* since boot, rounded down to a clock tick */
	uint64_t stack_start; /* 0 until an exec has loaded the program; hidden from a reader that may not trace it */
};

struct proc_memory {
	uint64_t anonymous_bytes; /* resident, with no file behind them */
	uint64_t data_bytes;      /* as RLIMIT_DATA counts them, and the stack */
};

struct proc_mapping {
	uint64_t start, end, file_offset, inode;
	bool is_executable, is_writable, is_shared;
	struct cursor path;
};

/* Returns a descriptor of /proc/PID, or a negative errno. It stays with that task when the pid is used again. */
int proc_open(pid_t pid);

/* `groups`, unless NULL, receives the supplementary groups. */
int proc_read_status(int dir_fd, struct proc_status *ret, u32_vec *groups);
int proc_read_stat(int dir_fd, const char *path, struct proc_stat *ret);

/* Reads a process's use of memory, which is all zeroes if the process is gone. */
struct proc_memory proc_read_memory(int statm_fd);
/* The descriptor for that. Opening the file costs several times as much as reading it. */
int proc_open_statm(pid_t pid);

/* The parsers behind those three, of the files status, stat and statm. */
int proc_parse_status(struct cursor input, struct proc_status *ret, u32_vec *groups);
int proc_parse_stat(struct cursor input, struct proc_stat *ret);
struct proc_memory proc_parse_memory(struct cursor input);

/* The offset of CLOCK_MONOTONIC in a timens_offsets file, or 0 if it has none. */
int64_t proc_parse_clock_offset_ns(struct cursor input);

/* The user-mode stack pointer and program counter in a syscall file. -EBADMSG if it has none, as for "running". */
int proc_parse_syscall(struct cursor input, uint64_t *ret_sp, uint64_t *ret_pc);

/* The path in a cgroup file for the v1 hierarchy that has a controller, or with "" for v2. -ENOENT if there is none. */
int proc_parse_cgroup(struct cursor input, const char *controller, struct cursor *ret_path);

/* Parses one line of a maps file. */
int proc_parse_mapping(struct cursor line, struct proc_mapping *ret);

/* Whether a descriptor and a path stand for one file or namespace. */
bool proc_is_same(int fd, int other_dir_fd, const char *other_path);
