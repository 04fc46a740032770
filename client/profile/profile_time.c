#include "client/profile/profile_time.h"

#include "common/map.h"

static uint32_t phase_of(struct profile_time *time, struct map *known, uint32_t label)
{
	if (label == 0)
		return PHASE_NONE;
	if (!map_get(known, label, 0)) {
		map_put(known, label, 0, time->phase_names.count);
		vec_add(&time->phase_names, label);
	}
	return (uint32_t)map_get(known, label, 0);
}

static void read_epochs(const Hotasm__Profile *data, struct profile_time *time)
{
	_cleanup_(map_clear) struct map known = { 0 };
	time->start_ns = data->epochs[0]->start_ns - data->epochs[0]->paused_ns;
	for (size_t i = 0; i < data->n_epochs; i++) {
		const Hotasm__Epoch *epoch = data->epochs[i];
		time->end_ns = epoch->end_ns - epoch->paused_ns;
		time->paused_ns = epoch->paused_ns;
		vec_add(&time->epochs, { epoch->start_ns - epoch->paused_ns, time->end_ns, epoch->paused_ns,
					 phase_of(time, &known, epoch->label) });
	}
}

void profile_time_read(const Hotasm__Trial *trial, const Hotasm__Profile *data, struct profile_time *ret)
{
	*ret = (struct profile_time){ .end_ns = data->elapsed_ns,
				      .origin_unix_ns =
					      data->origin_unix_ns ?: trial->started_unix_ns + trial->delay_ns };
	vec_add(&ret->phase_names, 0);
	if (data->n_epochs > 0)
		read_epochs(data, ret);
	else
		vec_add(&ret->epochs, { .end_ns = ret->end_ns, .phase = PHASE_NONE });
	ret->paused_ns = MAX(ret->paused_ns, MIN(trial->paused_ns, INT64_MAX));
	ret->first_bucket_ns = ret->start_ns - (data->bucket_ns ? ret->start_ns % data->bucket_ns : 0);
}

void profile_time_clear(struct profile_time *time)
{
	vec_free(&time->epochs);
	vec_free(&time->phase_names);
}

uint64_t profile_time_unix_ns(const struct profile_time *time, uint64_t running_ns, bool is_after_pause)
{
	size_t index = vec_partition_point(&time->epochs, it->end_ns < running_ns + is_after_pause);
	return time->origin_unix_ns + running_ns + time->epochs.items[MIN(index, time->epochs.count - 1)].paused_ns;
}
