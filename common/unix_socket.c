#include "common/unix_socket.h"

#include "common/base.h"

int unix_socket_address(const char *path, struct sockaddr_un *ret)
{
	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!path[0] || strlen(path) >= sizeof(ret->sun_path))
		return -ENAMETOOLONG;
	copy_text(ret->sun_path, sizeof(ret->sun_path), path);
	return 0;
}

int unix_socket_connect(const char *path)
{
	struct sockaddr_un address;
	int r = unix_socket_address(path, &address);
	if (r < 0)
		return r;
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) < 0)
		return negative_errno();
	return take_fd(&fd);
}
