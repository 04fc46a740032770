#include "common/quantity.h"

#include <strings.h>

#include "common/bounds.h"
#include "common/cursor.h"

#define NS_PER_DAY (86400 * NS_PER_S)
#define NS_PER_YEAR (NS_PER_DAY / 4 * 1461) /* 365.25 days, as in systemd.time(7) */

struct unit {
	const char *names; /* with commas between them; an empty one stands for a bare number */
	uint64_t scale;
};

static bool has_name(const struct unit *unit, struct cursor wanted)
{
	struct cursor names = cursor_of_text(unit->names), name;
	if (wanted.left == 0)
		return names.left == 0 || names.at[0] == ',';
	while (cursor_field(&names, ',', &name))
		if (name.left == wanted.left &&
		    strncasecmp((const char *)name.at, (const char *)wanted.at, name.left) == 0)
			return true;
	return false;
}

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
	for (const struct unit *unit = units; unit < units + unit_count; unit++) {
		if (!has_name(unit, input))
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
		{ "us,usec", NS_PER_US },
		{ "ms,msec", NS_PER_MS },
		{ ",s,sec,secs,second,seconds", NS_PER_S },
		{ "m,min,mins,minute,minutes", 60 * NS_PER_S },
		{ "h,hr,hrs,hour,hours", 3600 * NS_PER_S },
		{ "d,day,days", NS_PER_DAY },
		{ "w,week,weeks", 7 * NS_PER_DAY },
		{ "month,months", NS_PER_YEAR / 12 },
		{ "y,year,years", NS_PER_YEAR },
	};
	return parse_scaled(text, units, ARRAY_SIZE(units), ret);
}

int quantity_parse_bytes(const char *text, uint64_t *ret)
{
	static const struct unit units[] = {
		{ ",B,byte,bytes", 1 }, { "K,KB,Ki,KiB", KIB },        { "M,MB,Mi,MiB", MIB },
		{ "G,GB,Gi,GiB", GIB }, { "T,TB,Ti,TiB", 1024 * GIB },
	};
	return parse_scaled(text, units, ARRAY_SIZE(units), ret);
}

int quantity_parse_percent(const char *text, double *ret)
{
	static const struct unit units[] = { { "", 10000000 }, { "%", 10000000 } };
	uint64_t billionths;
	int r = parse_scaled(text, units, ARRAY_SIZE(units), &billionths);
	if (r < 0)
		return r;
	*ret = (double)billionths / 1e9;
	return 0;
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
