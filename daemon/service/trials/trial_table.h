/* Indexes every trial, running or stored, by id, by owner and by account, so that a request costs the same however
 * many trials other users have. All zeroes is an empty table. */
#pragma once

#include "common/map.h"
#include "daemon/service/trials/trial.h"

struct trial_table {
	struct map by_id;
	struct map by_owner;   /* from a uid and a pid namespace to a trial_vec */
	struct map by_account; /* from an account's uid to a trial_vec, which stays when it empties */
};

/* Trials must be added in the order of their ids, which keeps each list sorted. */
void trial_table_add(struct trial_table *table, struct trial *trial);
void trial_table_remove(struct trial_table *table, struct trial *trial);

/* Frees a table that is empty. */
void trial_table_clear(struct trial_table *table);

/* Returns the trial with an id, or NULL. */
struct trial *trial_table_find(const struct trial_table *table, uint64_t id);

/* One owner's trials in the order of their ids, borrowed until the table changes. */
const trial_vec *trial_table_owned(const struct trial_table *table, uint32_t uid, uint64_t pid_namespace);

/* The trials that count towards an account, in the order of their ids. Removing one leaves the pointer valid. */
const trial_vec *trial_table_of_account(const struct trial_table *table, const struct account *account);

/* Fills an empty vector with everyone's trials, in the order of their ids. */
void trial_table_list(const struct trial_table *table, trial_vec *ret);
