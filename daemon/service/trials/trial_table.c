#include "daemon/service/trials/trial_table.h"

static const trial_vec none;

static uint64_t id_of(const struct trial *trial)
{
	return trial_stored(trial)->trial->id;
}

/* The vector is sorted by id, which allows a binary search. */
static void remove_from(trial_vec *trials, const struct trial *trial)
{
	vec_remove(trials, vec_partition_point(trials, id_of(*it) < id_of(trial)), 1);
}

static void add_to_index(struct map *index, uint32_t uid, uint64_t pid_namespace, struct trial *trial)
{
	trial_vec *trials = map_get_pointer(index, uid, pid_namespace);
	if (!trials) {
		trials = xcalloc(1, sizeof(*trials));
		map_put_pointer(index, uid, pid_namespace, trials);
	}
	vec_add(trials, trial);
}

void trial_table_add(struct trial_table *table, struct trial *trial)
{
	const Hotasm__StoredTrial *metadata = trial_stored(trial);
	add_to_index(&table->by_owner, metadata->trial->uid, metadata->pid_namespace, trial);
	add_to_index(&table->by_account, trial->account->uid, 0, trial);
	map_put_pointer(&table->by_id, id_of(trial), 0, trial);
}

void trial_table_remove(struct trial_table *table, struct trial *trial)
{
	const Hotasm__StoredTrial *metadata = trial_stored(trial);
	trial_vec *owned = map_get_pointer(&table->by_owner, metadata->trial->uid, metadata->pid_namespace);
	remove_from(owned, trial);
	if (owned->count == 0) {
		vec_free(owned);
		free(owned);
		map_put(&table->by_owner, metadata->trial->uid, metadata->pid_namespace, 0);
	}
	remove_from(map_get_pointer(&table->by_account, trial->account->uid, 0), trial);
	map_put(&table->by_id, id_of(trial), 0, 0);
}

void trial_table_clear(struct trial_table *table)
{
	assert(table->by_id.count == 0);
	map_clear(&table->by_id);
	map_clear(&table->by_owner);
	for (size_t i = 0; i < table->by_account.capacity; i++) {
		trial_vec *trials = (trial_vec *)(uintptr_t)table->by_account.slots[i].value;
		if (trials)
			vec_free(trials);
		free(trials);
	}
	map_clear(&table->by_account);
}

struct trial *trial_table_find(const struct trial_table *table, uint64_t id)
{
	return map_get_pointer(&table->by_id, id, 0);
}

const trial_vec *trial_table_owned(const struct trial_table *table, uint32_t uid, uint64_t pid_namespace)
{
	const trial_vec *owned = map_get_pointer(&table->by_owner, uid, pid_namespace);
	return owned ? owned : &none;
}

const trial_vec *trial_table_of_account(const struct trial_table *table, const struct account *account)
{
	const trial_vec *trials = map_get_pointer(&table->by_account, account->uid, 0);
	return trials ? trials : &none;
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t first = id_of(*(struct trial *const *)a), second = id_of(*(struct trial *const *)b);
	return compare_u64(&first, &second);
}

void trial_table_list(const struct trial_table *table, trial_vec *ret)
{
	for (size_t i = 0; i < table->by_id.capacity; i++)
		if (table->by_id.slots[i].value)
			vec_add(ret, (struct trial *)(uintptr_t)table->by_id.slots[i].value);
	vec_sort(ret, compare_ids);
}
