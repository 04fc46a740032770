/* Every trial, running or stored, by its id and by its owner, so that a request costs the same however many trials
 * other users have. All zeroes is an empty table. */
#pragma once

#include "common/map.h"

struct trial;
typedef VEC(struct trial *) trial_vec;

struct trial_table {
	struct map by_id;
	struct map by_owner; /* from a uid and a pid namespace to a trial_vec */
};

/* Trials are added in the order of their ids. */
void trial_table_add(struct trial_table *table, struct trial *trial);
void trial_table_remove(struct trial_table *table, struct trial *trial);

/* Frees a table that is empty. */
void trial_table_clear(struct trial_table *table);

/* NULL if there is none. */
struct trial *trial_table_find(const struct trial_table *table, uint64_t id);

/* One owner's trials in the order of their ids, borrowed until the table changes. */
const trial_vec *trial_table_owned(const struct trial_table *table, uint32_t uid, uint64_t pid_namespace);

/* Fills an empty vector with everyone's, in the order of their ids. */
void trial_table_list(const struct trial_table *table, trial_vec *ret);

/* Takes a trial out of a vector that is in the order of the ids. */
void trial_vec_remove(trial_vec *trials, const struct trial *trial);
