#include "daemon/resolver/runtimes/hotspot/explain/side_exits.h"

void side_exits_explain(struct hot_nmethod *nmethod)
{
}
