#include "daemon/resolver/runtimes/runtime_hint.h"

void runtime_hint_notice_file(struct process *process, const char *path)
{
}
