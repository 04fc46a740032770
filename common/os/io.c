#include "common/os/io.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/cursor.h"

int io_read_all(int fd, size_t max_bytes, byte_vec *ret)
{
	struct stat status;
	size_t expected = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
	if (expected > max_bytes)
		return -EFBIG;

	_cleanup_vec_ byte_vec data = { 0 };
	vec_reserve(&data, expected + 4096);
	for (;;) {
		vec_reserve(&data, 2048);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, data.items + data.count, data.capacity - data.count));
		if (got < 0)
			return negative_errno();
		if (got == 0)
			break;
		data.count += (size_t)got;
		if (data.count > max_bytes)
			return -EFBIG;
	}
	data.items[data.count] = '\0';
	*ret = data;
	data.items = NULL;
	return 0;
}

int io_read_file(int dir_fd, const char *path, size_t max_bytes, byte_vec *ret)
{
	_cleanup_close_ int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return fd < 0 ? negative_errno() : io_read_all(fd, max_bytes, ret);
}

int io_read_text(int dir_fd, const char *path, char *buffer, size_t size)
{
	_cleanup_close_ int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t got = fd < 0 ? -1 : read(fd, buffer, size - 1);
	if (got < 0)
		return negative_errno();
	buffer[got] = '\0';
	return (int)got;
}

long io_read_number(int dir_fd, const char *path, long fallback)
{
	char text[32], *end;
	if (io_read_text(dir_fd, path, text, sizeof(text)) < 0)
		return fallback;
	long number = strtol(text, &end, 10);
	return end == text ? fallback : number;
}

int io_read_exact(int fd, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, (uint8_t *)buffer + done, size - done));
		if (got <= 0)
			return got < 0 ? negative_errno() : -ENODATA;
		done += (size_t)got;
	}
	return 0;
}

int io_read_exact_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	if (offset > INT64_MAX - size)
		return -ENODATA;
	for (size_t done = 0; done < size;) {
		ssize_t got =
			TEMP_FAILURE_RETRY(pread(fd, (uint8_t *)buffer + done, size - done, (off_t)(offset + done)));
		if (got <= 0)
			return got < 0 ? negative_errno() : -ENODATA;
		done += (size_t)got;
	}
	return 0;
}

int io_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const uint8_t *)data + done, size - done));
		if (written < 0)
			return negative_errno();
		done += (size_t)written;
	}
	return 0;
}

DIR *io_open_directory(int dir_fd, const char *path)
{
	_cleanup_close_ int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	if (directory)
		take_fd(&fd);
	return directory;
}

pid_t io_next_number(DIR *directory)
{
	for (const struct dirent *entry; (entry = readdir(directory));) {
		struct cursor name = cursor_of_text(entry->d_name);
		uint64_t number;
		if (cursor_decimal(&name, &number) == 0 && name.left == 0 && number > 0 && number <= INT32_MAX)
			return (pid_t)number;
	}
	return 0;
}

union fd_control {
	struct cmsghdr header;
	uint8_t space[CMSG_SPACE(IO_MAX_FDS * sizeof(int))];
};

ssize_t io_send_fds(int socket, const void *data, size_t size, const int *fds, size_t fd_count, int flags)
{
	assert(fd_count <= IO_MAX_FDS);
	union fd_control control = { .space = { 0 } };
	struct iovec part = { (void *)data, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	if (fd_count > 0) {
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		memcpy(control.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
	}
	ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
	return sent < 0 ? negative_errno() : sent;
}

ssize_t io_receive_fds(int socket, void *buffer, size_t size, int_vec *fds, int flags)
{
	union fd_control control;
	struct iovec part = { buffer, size };
	struct msghdr message = {
		.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof(control)
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
	if (got < 0)
		return negative_errno();
	const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
		vec_append(fds, CMSG_DATA(header), (header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
	return message.msg_flags & MSG_CTRUNC ? -EMFILE : got;
}

size_t io_raise_fd_limit(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

int io_make_directories(const char *path, mode_t mode)
{
	_cleanup_free_ char *parent = xstrdup(path);
	for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
		*slash = '\0';
		if (mkdir(parent, 0755) == 0)
			chmod(parent, 0755);
		*slash = '/';
	}
	if (mkdir(path, mode) == 0)
		return chmod(path, mode) < 0 ? negative_errno() : 0;
	return errno == EEXIST ? 0 : negative_errno();
}

void io_set_nonblocking(int fd)
{
	fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}
