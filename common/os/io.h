/* Whole reads and writes, and descriptors over sockets. Each function returns a negative errno on failure. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* Reads fd to its end into *ret, followed by a NUL that count leaves out. -EFBIG past max_bytes. */
int io_read_all(int fd, size_t max_bytes, byte_vec *ret);
int io_read_file(int dir_fd, const char *path, size_t max_bytes, byte_vec *ret);

/* Reads the start of a small /proc or /sys file as a string, and returns its length. */
int io_read_text(int dir_fd, const char *path, char *buffer, size_t size);

/* Reads a file that holds one number, or gives `fallback`. */
long io_read_number(int dir_fd, const char *path, long fallback);

/* These read exactly `size` bytes, and return -ENODATA if the input ends early. */
int io_read_exact(int fd, void *buffer, size_t size);
int io_read_exact_at(int fd, void *buffer, size_t size, uint64_t offset);

int io_write_all(int fd, const void *data, size_t size);

/* Creates a directory with this mode, whatever the umask, and its parents for all to enter. */
int io_make_directories(const char *path, mode_t mode);

DIR *io_open_directory(int dir_fd, const char *path);

/* The next entry whose name is a positive number, or 0 at the end. */
pid_t io_next_number(DIR *directory);

#define IO_MAX_FDS 64

/* sendmsg() and recvmsg() with up to IO_MAX_FDS descriptors. Received ones are added to fds; -EMFILE if this
 * process had no room for them. */
ssize_t io_send_fds(int socket, const void *data, size_t size, const int *fds, size_t fd_count, int flags);
ssize_t io_receive_fds(int socket, void *buffer, size_t size, int_vec *fds, int flags);

/* Raises the limit on descriptors as far as is allowed, and returns it. */
size_t io_raise_fd_limit(void);

void io_set_nonblocking(int fd);
