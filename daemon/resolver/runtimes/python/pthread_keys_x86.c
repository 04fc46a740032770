#include "daemon/resolver/runtimes/python/pthread_keys.h"

int pthread_keys_plan_glibc(const struct process *process, struct capture_plan *plan)
{
	plan->slots_pointer = CAPTURE_ABSENT;
	plan->first_slot = 0x318;
	plan->slot_bytes = GLIBC_SLOT_BYTES;
	return 0;
}

void pthread_keys_plan_musl(struct capture_plan *plan)
{
	plan->slots_pointer = 0x80;
	plan->slot_bytes = sizeof(uint64_t);
}
