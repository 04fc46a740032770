/* The control flow graph of a code. A jump out of the code, such as into another window of a huge function, has no
 * edge, and neither has an exception.
 *
 * A profile does not hold the contents of jump tables. The blocks to which no direct jump leads are taken as their
 * cases, and are given to the indirect jumps by how compilers lay out a switch. */
#pragma once

#include "client/analysis/code/basic_blocks.h"

/* Node N is block N. The nodes past the last block each stand for a set of cases. */
void control_flow_make(const struct basic_blocks *blocks, struct graph *ret);
