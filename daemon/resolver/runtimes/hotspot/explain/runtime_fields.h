#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void runtime_fields_explain(struct hot_nmethod *nmethod);
