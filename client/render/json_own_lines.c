/* The JSON's "own_lines". A line's "file" is the profile's name for it, as in "frames", and "path" is where it was
 * found. */

#include "client/render/sections.h"
#include "common/text.h"

static json_t *make_line(const struct summary *summary, const struct own_line *line)
{
	_cleanup_free_ char *path = text_sanitize(line->place->path);
	json_t *object = json_pack("{ss ss ss so}", "method", profile_method(summary->profile, line->method), "file",
				   line->place->name, "path", path, "line", json_count(line->line));
	if (line->time.is_approximate)
		json_object_set_new(object, "approximate", json_true());
	json_with_totals(summary, object, &line->time.self);
	json_object_set_new(object, "total", json_with_totals(summary, json_object(), &line->time.total));
	return object;
}

json_t *json_own_lines(const struct analysis *analysis)
{
	json_t *list = json_array();
	vec_foreach(line, &analysis->own_lines.lines)
		json_array_append_new(list, make_line(analysis->summary, line));
	return list;
}
