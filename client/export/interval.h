/* One interval's samples, as the encoders of both protocols take them. */
#pragma once

#include <limits.h>

#include "client/export/request.h"
#include "client/export/settings.h"
#include "client/render/pprof/pprof_builder.h"

/* Pyroscope refuses a profile of more than 16,000 rows. It also answers 429 for ever to one that is larger, unpacked,
 * than the burst of its rate limit, which is 2 MiB. Both protocols keep to this, since it takes OTLP too. */
#define MAX_REQUEST_ROWS 16000
#define FULL_REQUEST_BYTES (1 * MIB)

/* Pyroscope's limit on the value of a label, which is also what it makes of an attribute. */
#define MAX_LABEL_BYTES 2048

/* A request is sent across a network, so it is worth more time than a file is. */
#define REQUEST_GZIP_LEVEL 3

struct interval {
	const struct export_settings *settings;
	const struct profile *profile;
	uint64_t start_unix_ns, duration_ns;
	VEC(char *) services; /* by process */
	char host[HOST_NAME_MAX + 1];

	struct view view;
	struct summary *summary;
	struct call_tree tree;
	VEC(const struct totals_row *) rows; /* of pprof_rows_sum(), with samples; by service, then process */
	struct totals_table sums;
};

/* The settings and the profile must outlive the interval, which cannot be moved. */
void interval_make(const struct export_settings *settings, const struct profile *profile, uint64_t start_unix_ns,
		   uint64_t duration_ns, struct interval *ret);
void interval_clear(struct interval *interval);

/* Whether a request that has these rows and tables should get no more. */
static inline bool interval_request_is_full(size_t rows, const struct pprof_builder *builder)
{
	return rows >= MAX_REQUEST_ROWS || builder->bytes >= FULL_REQUEST_BYTES;
}

/* Whether the user gave a label, which then replaces ours of that name. */
bool interval_has_label(const struct interval *interval, const char *key);

static inline const struct profile_thread *interval_thread(const struct interval *interval, size_t row)
{
	return profile_thread(interval->profile, interval->rows.items[row]->key[1]);
}

static inline const char *interval_service(const struct interval *interval, size_t row)
{
	return interval->services.items[interval_thread(interval, row)->process];
}

/* The container or unit that a process is in. NULL unless the trial is of the whole machine or of a cgroup. */
static inline const struct container *interval_container(const struct interval *interval,
							 const struct profile_process *process)
{
	return interval->profile->has_containers ? profile_container(interval->profile, process->container) : NULL;
}

/* The name of a process's systemd unit, or NULL. */
const char *interval_unit(const struct interval *interval, const struct profile_process *process);

/* The samples of a row, of all events. */
uint64_t interval_samples(const struct interval *interval, size_t row);

/* A sanitized copy of text that is short enough for a label's value. The caller frees it. */
char *interval_label_text(const char *text);
