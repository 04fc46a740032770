#include "client/export/interval.h"

#include "common/text.h"

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct interval *interval = context;
	const struct totals_row *one = *(const struct totals_row *const *)a;
	const struct totals_row *other = *(const struct totals_row *const *)b;
	uint32_t process = profile_thread(interval->profile, one->key[1])->process;
	uint32_t other_process = profile_thread(interval->profile, other->key[1])->process;
	if (process != other_process) {
		int order = strcmp(interval->services.items[process], interval->services.items[other_process]);
		return order != 0 ? order : COMPARE(process, other_process);
	}
	/* Stacks with close ids share their callers, so in that order they compress best. */
	return one->key[0] != other->key[0] ? COMPARE(one->key[0], other->key[0]) : COMPARE(one, other);
}

static uint64_t row_samples(const struct totals_row *row)
{
	uint64_t samples = 0;
	for (size_t event = 0; event < MAX_EVENTS; event++)
		samples += row->totals.samples[event];
	return samples;
}

const char *interval_unit(const struct interval *interval, const struct profile_process *process)
{
	const struct container *container = interval_container(interval, process);
	return container && streq(container->kind, "unit") ? base_name(container->cgroup) : NULL;
}

/* A scope, such as a login's, has a number in its name, and so would make a new service each time. */
static char *service_of(const struct interval *interval, const struct profile_process *process)
{
	if (interval->settings->service)
		return xstrdup(interval->settings->service);
	const struct container *container = interval_container(interval, process);
	if (container && streq(container->kind, "kernel"))
		return xstrdup("kernel");
	const char *unit = interval_unit(interval, process);
	if (unit && ends_with(unit, ".service")) {
		size_t length = MIN(strcspn(unit, "@"), strlen(unit) - strlen(".service"));
		if (length > 0)
			return xstrndup(unit, length);
	}
	const char *name = container ? process->name : interval->profile->trial->command;
	return xstrdup(name[0] ? name : "unknown_service");
}

void interval_make(const struct export_settings *settings, const struct profile *profile, uint64_t start_unix_ns,
		   uint64_t duration_ns, struct interval *ret)
{
	*ret = (struct interval){ .settings = settings,
				  .profile = profile,
				  .start_unix_ns = start_unix_ns,
				  .duration_ns = duration_ns,
				  .view = VIEW_DEFAULTS };
	if (gethostname(ret->host, sizeof(ret->host) - 1) < 0)
		ret->host[0] = '\0';
	vec_foreach(process, &profile->processes)
		vec_add(&ret->services, service_of(ret, process));
	ret->summary = summary_new(profile, &ret->view);
	call_tree_make(ret->summary, &ret->tree);
	pprof_rows_sum(ret->summary, &ret->sums);
	vec_foreach(row, &ret->sums.rows)
		if (row_samples(row) > 0)
			vec_add(&ret->rows, row);
	if (ret->rows.count > 1)
		qsort_r(ret->rows.items, ret->rows.count, vec_item_size(&ret->rows), compare_rows, ret);
}

void interval_clear(struct interval *interval)
{
	vec_foreach(service, &interval->services)
		free(*service);
	vec_free(&interval->services);
	vec_free(&interval->rows);
	totals_table_clear(&interval->sums);
	call_tree_clear(&interval->tree);
	summary_free(interval->summary);
}

bool interval_has_label(const struct interval *interval, const char *key)
{
	for (size_t i = 0; i < interval->settings->label_count; i++)
		if (streq(interval->settings->labels[i].key, key))
			return true;
	return false;
}

uint64_t interval_samples(const struct interval *interval, size_t row)
{
	return row_samples(interval->rows.items[row]);
}

char *interval_label_text(const char *text)
{
	char *copy = text_sanitize(text);
	copy[text_cut_length(copy, MAX_LABEL_BYTES)] = '\0';
	return copy;
}
