/* Preloaded into hotasm's programs, this stands in for kernel.yama.ptrace_scope 1 on a kernel without Yama: the setting
 * reads as 1, and a process cannot read the memory or the "syscall" file of any but its descendants. */

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* A number from the status file in a task's directory, or 0. */
static int read_status(int dir_fd, const char *directory, const char *field)
{
	char path[128], text[1024] = "";
	snprintf(path, sizeof(path), "%s/status", directory);
	int fd = (int)syscall(SYS_openat, dir_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	const char *line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, field) : NULL;
	close(fd);
	return line ? (int)strtol(line + strlen(field), NULL, 10) : 0;
}

static bool is_descendant(pid_t tid)
{
	for (char directory[32]; tid > 0; tid = read_status(AT_FDCWD, directory, "\nPPid:")) {
		snprintf(directory, sizeof(directory), "/proc/%d", tid);
		if (read_status(AT_FDCWD, directory, "\nTgid:") == getpid())
			return true;
	}
	return false;
}

static int refuse(int error)
{
	errno = error;
	return -1;
}

int openat(int dir_fd, const char *path, int flags, ...)
{
	va_list arguments;
	va_start(arguments, flags);
	mode_t mode = va_arg(arguments, mode_t);
	va_end(arguments);

	if (strcmp(path, "/proc/sys/kernel/yama/ptrace_scope") == 0) {
		int fd = memfd_create("ptrace_scope", MFD_CLOEXEC);
		return pwrite(fd, "1\n", 2, 0) == 2 ? fd : -1;
	}
	if (strcmp(path, "mem") == 0 && !is_descendant(read_status(dir_fd, ".", "\nTgid:")))
		return refuse(EACCES);
	if (strncmp(path, "/proc/", 6) == 0 && strstr(path, "/syscall") &&
	    !is_descendant((pid_t)strtol(path + 6, NULL, 10)))
		return refuse(EPERM);
	return (int)syscall(SYS_openat, dir_fd, path, flags, mode);
}

ssize_t process_vm_readv(pid_t tid, const struct iovec *ours, unsigned long our_count, const struct iovec *theirs,
			 unsigned long their_count, unsigned long flags)
{
	if (!is_descendant(tid))
		return refuse(EPERM);
	return syscall(SYS_process_vm_readv, tid, ours, our_count, theirs, their_count, flags);
}
