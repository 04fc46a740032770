#include "daemon/resolver/runtimes/hotspot/explain/runtime_fields.h"

void runtime_fields_explain(struct hot_nmethod *nmethod)
{
}
