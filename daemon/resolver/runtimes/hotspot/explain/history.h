#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void history_explain(struct hot_nmethod *nmethod);
