#include "daemon/resolver/runtimes/hotspot/explain/constants.h"

void constants_explain(struct hot_nmethod *nmethod)
{
}
