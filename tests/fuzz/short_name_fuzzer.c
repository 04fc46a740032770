/* The input is the names of a profile's methods, one a line. */
#include "client/analysis/names/short_names.h"
#include "client/analysis/names/stable_name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *text = cursor_dup(cursor_of(data, size));
	struct profile profile = { 0 };
	for (char *rest = text; rest;)
		vec_add(&profile.method_names, strsep(&rest, "\n"));
	_cleanup_(short_names_freep) struct short_names *names = short_names_new(&profile, &VIEW_DEFAULTS);
	vec_foreach(name, &profile.method_names) {
		short_names_get(names, *name);
		_cleanup_(stable_name_clear) struct stable_name stable = stable_name_parse(*name, false);
		if (**name && !stable.text[0])
			abort();
	}
	vec_free(&profile.method_names);
	return 0;
}
