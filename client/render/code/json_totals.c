/* The JSON's tables by method and line. Approximate self time has lists of its own, so that a script that does not know
 * of it finds only exact rows in "lines" and "inlined_methods". */

#include "client/analysis/inlining/line_totals.h"
#include "client/render/code/code_sections.h"
#include "client/render/code/json_frame.h"

static json_t *make_method(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss}", "method", profile_method(profile, key[0]));
}

static json_t *make_line(const struct profile *profile, const uint32_t *key)
{
	return json_pack("{ss ss so}", "method", profile_method(profile, key[0]), "file",
			 profile_string(profile, key[1]), "line", json_count(key[2]));
}

static json_t *make_bytecode(const struct profile *profile, const uint32_t *key)
{
	return json_frame(profile, key[0], false);
}

static json_t *make_list(const struct summary *summary, const struct totals_table *table,
			 json_t *(*make)(const struct profile *, const uint32_t *))
{
	json_t *list = json_array();
	vec_foreach(row, &table->rows)
		json_array_append_new(list, json_with_totals(summary, make(summary->profile, row->key), &row->totals));
	return list;
}

json_t *json_method_totals(const struct analysis *analysis)
{
	_cleanup_(totals_table_clear) struct totals_table totals = { 0 };
	if (analysis->summary->profile->has_stacks)
		call_tree_method_totals(&analysis->call_tree, &totals);
	json_t *list = make_list(analysis->summary, &totals, make_method);
	_cleanup_free_ bool *is_approximate = call_tree_approximate_methods(&analysis->call_tree);
	for (size_t i = 0; i < totals.rows.count; i++)
		if (is_approximate[totals.rows.items[i].key[0]])
			json_object_set_new(json_array_get(list, i), "approximate", json_true());
	return list;
}

json_t *json_line_totals(const struct analysis *analysis)
{
	const struct summary *summary = analysis->summary;
	_cleanup_(line_totals_clear) struct line_totals totals;
	_cleanup_(totals_table_clear) struct totals_table interpreted = { 0 };
	line_totals_find(summary, &totals);
	line_totals_find_interpreted(summary, ASKED_FOR_METHODS, &interpreted);
	json_t *lists = json_object();
	json_object_set_new(lists, "inlined_methods", make_list(summary, &totals.methods.exact, make_method));
	json_object_set_new(lists, "lines", make_list(summary, &totals.lines.exact, make_line));
	json_object_set_new(lists, "approximate_inlined_methods",
			    make_list(summary, &totals.methods.approximate, make_method));
	json_object_set_new(lists, "approximate_lines", make_list(summary, &totals.lines.approximate, make_line));
	json_object_set_new(lists, "interpreted", make_list(summary, &interpreted, make_bytecode));
	return lists;
}
