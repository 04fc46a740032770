#include "daemon/resolver/runtimes/hotspot/explain/allocations.h"

void allocations_explain(struct hot_nmethod *nmethod)
{
}
