/* hotasm-resolver: the sandboxed process that a sampler starts to turn its records into a profile, and that
 * hotasmctl starts to read symbol files. */
#include <unistd.h>

#include "common/symbolizer_messages.h"
#include "daemon/resolver/inbox.h"
#include "daemon/resolver/symbolizer/symbolizer.h"

/* _exit() skips the exit handlers, whose system calls the sandbox would refuse. Nothing is freed either, since the
 * kernel does that faster. */
int main(int argc, char **argv)
{
	_exit(argc == 2 && streq(argv[1], SYMBOLIZER_FLAG) ? symbolizer_run() : inbox_run());
}
