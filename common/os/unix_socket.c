#include "common/os/unix_socket.h"

#include "common/base.h"
#include "common/bounds.h"

/* An abstract name follows a NUL, and ends where the address does. */
#define ABSTRACT_NAME_OFFSET (offsetof(struct sockaddr_un, sun_path) + 1)

int unix_socket_address(const char *path, struct sockaddr_un *ret)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!path[0] || strlen(path) >= sizeof(ret->sun_path))
		return -ENAMETOOLONG;
	copy_text(ret->sun_path, sizeof(ret->sun_path), path);
	return 0;
}

int unix_socket_set_timeout(int fd, int option, uint64_t timeout_ns)
{
	struct timeval timeout = { (time_t)(timeout_ns / NS_PER_S), (suseconds_t)(timeout_ns % NS_PER_S / NS_PER_US) };
	return setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof(timeout)) < 0 ? negative_errno() : 0;
}

static int connect_to(const struct sockaddr_un *address, size_t length, int type, uint64_t timeout_ns)
{
	_cleanup_close_ int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return negative_errno();
	int r = unix_socket_set_timeout(fd, SO_SNDTIMEO, timeout_ns);
	if (r < 0)
		return r;
	if (TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)address, (socklen_t)length)) < 0)
		return negative_errno();
	return take_fd(&fd);
}

int unix_socket_connect_within(const char *path, uint64_t timeout_ns)
{
	struct sockaddr_un address;
	int r = unix_socket_address(path, &address);
	return r < 0 ? r : connect_to(&address, sizeof(address), SOCK_STREAM, timeout_ns);
}

int unix_socket_connect(const char *path)
{
	return unix_socket_connect_within(path, 0);
}

int unix_socket_listen_abstract(char ret_name[static UNIX_SOCKET_NAME_BYTES])
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t length = sizeof(address);
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* An address that ends after its family asks the kernel for a free name, of five hexadecimal digits. */
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) < 0)
		return negative_errno();
	if (listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &length) < 0)
		return negative_errno();
	copy_text(ret_name, UNIX_SOCKET_NAME_BYTES, address.sun_path + 1);
	return take_fd(&fd);
}

int unix_socket_connect_abstract(const char *name, uint64_t timeout_ns)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	copy_text(address.sun_path + 1, sizeof(address.sun_path) - 1, name);
	return connect_to(&address, ABSTRACT_NAME_OFFSET + strlen(address.sun_path + 1), SOCK_SEQPACKET, timeout_ns);
}

int unix_socket_peer(int fd, struct ucred *ret)
{
	socklen_t length = sizeof(*ret);
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret, &length) < 0 ? negative_errno() : 0;
}
