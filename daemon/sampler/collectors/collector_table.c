/* Chooses a trial's collector. This is the only place that asks what kind of trial a spec describes. */

#include "daemon/sampler/collectors/collector.h"

const struct collector *collector_for(const struct trial_spec *spec)
{
	/* The first row that applies wins: a snapshot has the wall event too. */
	const struct {
		bool applies;
		const struct collector *collector;
	} table[] = {
		{ spec->is_snapshot, &snapshot_collector },
		{ spec->events[0].is_wall, &wall_collector },
		{ true, &cpu_collector },
	};
	size_t row = 0;
	while (!table[row].applies)
		row++;
	return table[row].collector;
}
