/* Unix sockets. Each function returns a negative errno on failure. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define UNIX_SOCKET_NAME_BYTES sizeof(((struct sockaddr_un *)0)->sun_path)

int unix_socket_address(const char *path, struct sockaddr_un *ret);

/* Returns a connected stream socket. */
int unix_socket_connect(const char *path);

/* As unix_socket_connect(), but the connect() and each later send fail with -EAGAIN once they have waited that long. */
int unix_socket_connect_within(const char *path, uint64_t timeout_ns);

/* Sets SO_RCVTIMEO or SO_SNDTIMEO. A timeout of 0 is none. */
int unix_socket_set_timeout(int fd, int option, uint64_t timeout_ns);

/* Returns a non-blocking SOCK_SEQPACKET socket that listens on an abstract name of the kernel's choosing. Such a name
 * leaves no file behind, but has no permissions either. */
int unix_socket_listen_abstract(char ret_name[static UNIX_SOCKET_NAME_BYTES]);
int unix_socket_connect_abstract(const char *name, uint64_t timeout_ns);

/* The ids that the other end had when it connected or began to listen. */
int unix_socket_peer(int fd, struct ucred *ret);
