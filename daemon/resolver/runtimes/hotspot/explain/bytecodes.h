#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void bytecodes_explain(struct hot_nmethod *nmethod);
