/* hotasmctl's entry point. The commands are in a library, which the tests link too. */

#include "client/commands/commands.h"

int main(int argc, char **argv)
{
	return commands_run(argv + (argc > 0));
}
