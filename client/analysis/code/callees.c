#include "client/analysis/code/callees.h"

struct call_sites {
	const struct profile *profile;
	const u32_vec *stacks;
	const struct totals_array *totals;
	bool is_added_up;
	struct totals_table below; /* key: code, offset inside a call. A recursive call counts once for a sample */
};

/* A stack of the profile, as a node of the tree of those that have selected samples. Links are stack ids. */
struct node {
	uint32_t first_child, next_sibling;
	bool is_linked;
};

/* A call site during a depth-first walk of that tree. */
struct visit {
	struct totals below;
	uint32_t stack;
};

static struct node *link_nodes(const struct profile *profile, const u32_vec *stacks)
{
	struct node *nodes = xcalloc(MAX(profile->stack_count, 1), sizeof(*nodes));
	vec_foreach(stack, stacks) {
		uint32_t id = *stack;
		while (id != 0 && !nodes[id].is_linked) {
			uint32_t parent = profile_stack(profile, id).parent;
			nodes[id].is_linked = true;
			nodes[id].next_sibling = nodes[parent].first_child;
			nodes[parent].first_child = id;
			id = parent;
		}
	}
	return nodes;
}

static struct profile_location site_of(const struct profile *profile, uint32_t stack)
{
	return profile_location(profile, profile_stack(profile, stack).location);
}

static void add_up_sites(const struct profile *profile, const u32_vec *stacks, const struct totals_array *totals,
			 struct totals_table *sites)
{
	_cleanup_free_ struct node *nodes = link_nodes(profile, stacks);
	_cleanup_vec_ VEC(struct visit) path = { 0 };
	_cleanup_(map_clear) struct map outermost = { 0 }; /* for each site on the path, its first stack there */
	vec_add(&path, { .stack = 0 });
	for (uint32_t next = nodes[0].first_child; next != 0 || path.count > 1;) {
		if (next == 0) {
			struct visit done = path.items[--path.count];
			struct profile_location site = site_of(profile, done.stack);
			if (map_get(&outermost, site.code, site.offset) == done.stack) {
				totals_add(totals_table_at(sites, site.code, site.offset, 0), &done.below);
				map_put(&outermost, site.code, site.offset, 0);
			}
			totals_add(&path.items[path.count - 1].below, &done.below);
			next = nodes[done.stack].next_sibling;
			continue;
		}
		const struct node *node = &nodes[next];
		totals_add_row(&path.items[path.count - 1].below, totals, next);
		if (node->first_child == 0) {
			next = node->next_sibling;
			continue;
		}
		struct profile_location site = site_of(profile, next);
		bool can_be_listed = profile_code(profile, site.code)->bytes.left > 0;
		if (can_be_listed && !map_get(&outermost, site.code, site.offset))
			map_put(&outermost, site.code, site.offset, next);
		vec_add(&path, { .stack = next });
		next = node->first_child;
	}
}

/* Code from a file is known by the file's addresses, which are the same in every process. */
static uint64_t start_of(const struct profile_code *code)
{
	return code->path ? code->file_address : code->address;
}

void callees_find(const struct profile *profile, const u32_vec *stacks, const struct totals_array *totals,
		  struct callees *ret)
{
	*ret = (struct callees){ 0 };
	if (profile->has_stacks) {
		ret->sites = xcalloc(1, sizeof(*ret->sites));
		*ret->sites = (struct call_sites){ profile, stacks, totals };
		return;
	}
	for (size_t i = 0; i < profile->codes.count; i++) {
		const struct profile_code *code = profile_code(profile, i);
		if (code->size > 0 && code->entry_distance == 0)
			map_put(&ret->entries, code->path, start_of(code), i + 1);
	}
}

void callees_clear(struct callees *callees)
{
	if (callees->sites)
		totals_table_clear(&callees->sites->below);
	free(callees->sites);
	map_clear(&callees->entries);
}

const struct totals *callees_below(const struct callees *callees, uint32_t code_index, uint32_t end_offset)
{
	struct call_sites *sites = callees->sites;
	if (!sites)
		return NULL;
	if (!sites->is_added_up)
		add_up_sites(sites->profile, sites->stacks, sites->totals, &sites->below);
	sites->is_added_up = true;
	/* A caller's location is the byte before its return address. */
	return totals_table_find(&sites->below, code_index, end_offset - 1);
}

const struct profile_code *callees_code_at(const struct callees *callees, const struct profile *profile,
					   const struct profile_code *caller, uint64_t target)
{
	uint64_t found = map_get(&callees->entries, caller->path, target - caller->address + start_of(caller));
	return found ? profile_code(profile, found - 1) : NULL;
}
