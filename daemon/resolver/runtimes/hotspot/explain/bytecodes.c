#include "daemon/resolver/runtimes/hotspot/explain/bytecodes.h"

void bytecodes_explain(struct hot_nmethod *nmethod)
{
}
