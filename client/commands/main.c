#include "client/commands/commands.h"

int main(int argc, char **argv)
{
	return commands_run(argv + (argc > 0));
}
