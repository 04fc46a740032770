#include "client/render/groups/containers_report.h"

#include "client/render/text_table.h"

char *container_text(const struct container *container)
{
	return container->pod ? xasprintf("%s (pod %s)", container->name, container->pod) : xstrdup(container->name);
}

char *process_text(const struct profile *profile, const struct profile_process *process)
{
	if (!profile->has_containers)
		return xstrdup(process->name);
	const struct container *container = profile_container(profile, process->container);
	if (!container->cgroup[0] || streq(container->cgroup, "/"))
		return xstrdup(process->name);
	if (streq(container->kind, "unit"))
		return xasprintf("%s, in %s", process->name, container->name);
	return xasprintf("%s, in %s %s", process->name, container->kind, container->name);
}

char *target_text(const struct profile *profile)
{
	const Hotasm__Trial *trial = profile->trial;
	return profile->has_containers ? xstrdup(trial->command) : xasprintf("%s (pid %u)", trial->command, trial->pid);
}

/* For each container, its hottest process and how many have samples. */
struct members {
	const struct profile_process *hottest;
	size_t count;
};

static struct members *find_members(const struct summary *summary)
{
	struct members *all = xcalloc(summary->profile->containers.count, sizeof(*all));
	for (size_t i = 0; summary->profile->has_containers && i < summary->processes.rows.count; i++) {
		const struct totals_row *row = &summary->processes.rows.items[i];
		if (totals_are_empty(&row->totals))
			continue;
		const struct profile_process *process = profile_process(summary->profile, row->key[0]);
		if (all[process->container].count++ == 0)
			all[process->container].hottest = process;
	}
	return all;
}

/* An id says little, so a row also names the hottest process. */
static struct text_row container_row(const struct page *page, const void *all_members, size_t index)
{
	const struct totals_row *row = &page->summary->containers.rows.items[index];
	const struct container *container = profile_container(page->summary->profile, row->key[0]);
	const struct members *members = (const struct members *)all_members + row->key[0];
	_cleanup_free_ char *name = container_text(container);
	char *text = members->count > 1
			     ? xasprintf("%s: %s and %zu more", name, members->hottest->name, members->count - 1)
			     : xasprintf("%s: %s", name, members->hottest->name);
	return (struct text_row){ &row->totals, xstrdup(container->kind), text };
}

void text_containers_print(const struct page *page)
{
	const struct summary *summary = page->summary;
	if (summary->containers.rows.count == 0)
		return;
	_cleanup_free_ struct members *members = find_members(summary);
	struct text_table table = { "Containers and Units",
				    "containers and units",
				    summary->containers.rows.count,
				    container_row,
				    members,
				    "" };
	text_table_print(page, &table, &summary->total);
}

json_t *json_containers(const struct summary *summary)
{
	_cleanup_free_ struct members *members = find_members(summary);
	json_t *list = json_array();
	vec_foreach(row, &summary->containers.rows) {
		const struct container *container = profile_container(summary->profile, row->key[0]);
		json_t *object = json_pack("{ss ss ss ss? ss? so}", "name", container->name, "kind", container->kind,
					   "cgroup", container->cgroup, "id", container->id, "pod", container->pod,
					   "processes", json_count(members[row->key[0]].count));
		json_array_append_new(list, json_with_totals(summary, object, &row->totals));
	}
	return list;
}
