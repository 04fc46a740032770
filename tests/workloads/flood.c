/* A client with no manners. Usage: flood SOCKET CONNECTIONS [once]
 * It holds so many connections, keeps each full of requests whose replies it never reads, and, unless `once`, connects
 * and hangs up as fast as it can. */
#include <sys/socket.h>
#include <sys/un.h>

#include "workload.h"

#define MAX_HELD 1000

static struct sockaddr_un address = { .sun_family = AF_UNIX };

static int dial(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	require(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0, address.sun_path);
	return fd;
}

static void ask(int fd)
{
	static const char list[] = "\4\0\0\0\x08\x01\x3a\0";
	send(fd, list, sizeof(list) - 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int main(int argc, char **argv)
{
	require(argc >= 3, "arguments");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	int held[MAX_HELD];
	unsigned long count = strtoul(argv[2], NULL, 10);
	require(count > 0 && count <= MAX_HELD, "connections");
	for (unsigned long i = 0; i < count; i++)
		ask(held[i] = dial());
	be_ready();
	if (argc > 3)
		pause();
	for (unsigned long i = 0;; i++) {
		int fd = dial();
		ask(fd);
		close(fd);
		ask(held[i % count]);
	}
}
