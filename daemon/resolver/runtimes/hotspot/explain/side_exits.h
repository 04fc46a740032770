#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void side_exits_explain(struct hot_nmethod *nmethod);
