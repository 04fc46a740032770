#include "client/render/sections.h"

json_t *json_own_lines(const struct analysis *analysis)
{
	return json_array();
}
