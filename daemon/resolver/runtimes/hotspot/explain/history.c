#include "daemon/resolver/runtimes/hotspot/explain/history.h"

void history_explain(struct hot_nmethod *nmethod)
{
}
