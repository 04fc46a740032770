/* Says where each jump of an nmethod leads: to an uncommon trap, a slow path or an exception, or else to which line. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void side_exits_explain(struct hot_nmethod *nmethod);
