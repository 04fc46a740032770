#include "client/render/sections.h"

json_t *json_loops(const struct analysis *analysis)
{
	return json_array();
}
