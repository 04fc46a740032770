/* Marks the instructions that use the card table, in which a generational collector keeps a byte for each few hundred
 * bytes of the heap, to remember where references were stored. Follows gc/shared/cardTable.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void card_marks_explain(struct hot_nmethod *nmethod);
