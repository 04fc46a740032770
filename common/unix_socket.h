#pragma once

#include <sys/socket.h>
#include <sys/un.h>

int unix_socket_address(const char *path, struct sockaddr_un *ret);

/* Returns a connected stream socket, or a negative errno. */
int unix_socket_connect(const char *path);
