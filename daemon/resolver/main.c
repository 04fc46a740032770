/* hotasm-resolver: the sandboxed process that a sampler starts to turn its records into a profile. */
#include <unistd.h>

#include "daemon/resolver/inbox.h"

/* _exit() skips the exit handlers, whose system calls the sandbox would refuse. Nothing is freed either, since the
 * kernel does that faster. */
int main(void)
{
	_exit(inbox_run());
}
