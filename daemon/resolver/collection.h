/* Frees all that a resolver holds and its epochs no longer need: stacks, threads, processes, files and the rows of the
 * catalog. profile/marks.h has the rule that keeps a freed id out of every cache. */
#pragma once

#include "daemon/resolver/profile/epochs.h"
#include "daemon/resolver/task_table.h"

/* `held_locations` are kept too, and so are the tasks that had not ended by before_ns, a time of now_ns(). It takes
 * time in proportion to all that there is. Stacks get new ids, and the profile writer must be reset afterwards. */
void collection_run(struct epochs *epochs, struct task_table *tasks, const u32_vec *held_locations, uint64_t before_ns);
