#include "daemon/service/trials/trial_table.h"

#include "daemon/service/trials/trial.h"

static uint64_t id_of(const struct trial *trial)
{
	return trial_record(trial)->trial->id;
}

void trial_vec_remove(trial_vec *trials, const struct trial *trial)
{
	vec_remove(trials, vec_partition_point(trials, id_of(*it) < id_of(trial)), 1);
}

void trial_table_add(struct trial_table *table, struct trial *trial)
{
	const Hotasm__StoredTrial *record = trial_record(trial);
	trial_vec *owned = map_get_pointer(&table->by_owner, record->trial->uid, record->pid_namespace);
	if (!owned) {
		owned = xcalloc(1, sizeof(*owned));
		map_put_pointer(&table->by_owner, record->trial->uid, record->pid_namespace, owned);
	}
	vec_add(owned, trial);
	map_put_pointer(&table->by_id, id_of(trial), 0, trial);
}

void trial_table_remove(struct trial_table *table, struct trial *trial)
{
	const Hotasm__StoredTrial *record = trial_record(trial);
	trial_vec *owned = map_get_pointer(&table->by_owner, record->trial->uid, record->pid_namespace);
	trial_vec_remove(owned, trial);
	if (owned->count == 0) {
		vec_free(owned);
		free(owned);
		map_put(&table->by_owner, record->trial->uid, record->pid_namespace, 0);
	}
	map_put(&table->by_id, id_of(trial), 0, 0);
}

void trial_table_clear(struct trial_table *table)
{
	assert(table->by_id.count == 0);
	map_clear(&table->by_id);
	map_clear(&table->by_owner);
}

struct trial *trial_table_find(const struct trial_table *table, uint64_t id)
{
	return map_get_pointer(&table->by_id, id, 0);
}

const trial_vec *trial_table_owned(const struct trial_table *table, uint32_t uid, uint64_t pid_namespace)
{
	static const trial_vec none;
	const trial_vec *owned = map_get_pointer(&table->by_owner, uid, pid_namespace);
	return owned ? owned : &none;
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
