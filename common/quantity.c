#include "common/quantity.h"

#include <strings.h>

#include "common/bounds.h"
#include "common/cursor.h"

struct unit {
	const char *name;
	uint64_t scale;
};

static int parse_scaled(const char *text, const struct unit *units, size_t unit_count, uint64_t *ret)
{
	struct cursor input = cursor_of_text(text);
	cursor_trim(&input);

	uint64_t whole = 0, numerator = 0, denominator = 1;
	int r = cursor_decimal(&input, &whole);
	if (r == -ERANGE)
		return r;
	if (cursor_accept(&input, ".")) {
		size_t before = input.left;
		r = cursor_decimal(&input, &numerator);
		if (before - input.left > 18)
			return -ERANGE;
		for (size_t i = input.left; i < before; i++)
			denominator *= 10;
	}
	if (r < 0)
		return -EINVAL;

	cursor_skip_blanks(&input);
	_cleanup_free_ char *name = cursor_dup(input);
	for (const struct unit *unit = units; unit < units + unit_count; unit++) {
		if (strcasecmp(name, unit->name) != 0)
			continue;
		unsigned __int128 scale = unit->scale;
		unsigned __int128 value = whole * scale + numerator * scale / denominator;
		if (value > INT64_MAX)
			return -ERANGE;
		*ret = (uint64_t)value;
		return 0;
	}
	return -EINVAL;
}

int quantity_parse_count(const char *text, uint64_t *ret)
{
	static const struct unit units[] = { { "", 1 } };
	return strchr(text, '.') ? -EINVAL : parse_scaled(text, units, ARRAY_SIZE(units), ret);
}

int quantity_parse_ns(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{ "", NS_PER_S },       { "s", NS_PER_S },        { "ms", NS_PER_MS },      { "us", NS_PER_US },
		{ "m", 60 * NS_PER_S }, { "min", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S }, { "d", 86400 * NS_PER_S },
	};
	return parse_scaled(text, units, ARRAY_SIZE(units), ret);
}

int quantity_parse_bytes(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{ "", 1 },     { "B", 1 },     { "K", KIB }, { "KB", KIB }, { "KiB", KIB }, { "M", MIB },
		{ "MB", MIB }, { "MiB", MIB }, { "G", GIB }, { "GB", GIB }, { "GiB", GIB },
	};
	return parse_scaled(text, units, ARRAY_SIZE(units), ret);
}

int quantity_parse_share(const char *text, double *ret)
{
	static const struct unit units[] = { { "", 1000000000 }, { "%", 10000000 } };
	uint64_t billionths;
	int r = parse_scaled(text, units, ARRAY_SIZE(units), &billionths);
	if (r < 0)
		return r;
	if (billionths > units[0].scale)
		return -ERANGE;
	*ret = (double)billionths / (double)units[0].scale;
	return 0;
}
