#include "common/os/yama.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "common/os/io.h"

enum yama_scope yama_scope(void)
{
	return (enum yama_scope)io_read_number(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", YAMA_ABSENT);
}

int yama_open_memory(int dir_fd)
{
	int fd = openat(dir_fd, "mem", O_RDONLY | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

ssize_t yama_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	struct iovec ours = { buffer, size }, theirs = { (void *)address, size };
	ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	return got < 0 ? negative_errno() : got;
}

int yama_read_syscall(pid_t pid, pid_t tid, char *text, size_t size)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", pid, tid);
	return io_read_text(AT_FDCWD, path, text, size);
}
