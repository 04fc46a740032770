#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void allocations_explain(struct hot_nmethod *nmethod);
