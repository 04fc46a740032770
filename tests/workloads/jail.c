/* A library to preload. It moves the program into the directory "jail", after its files have been mapped. */
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void enter_jail(void)
{
	if (chroot("jail") < 0 || chdir("/") < 0)
		abort();
}
