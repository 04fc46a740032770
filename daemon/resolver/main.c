#include <unistd.h>

#include "daemon/resolver/inbox.h"

/* No exit handlers: the sandbox would refuse what they do, and the kernel frees memory faster. */
int main(void)
{
	_exit(inbox_run());
}
