#include "client/render/diff/units.h"

#include <math.h>

static const char *const time_units[] = { " ns", " µs", " ms", " s" };
static const char *const count_units[] = { "", " k", " M", " G", " T" };

/* The decimals that give three digits. The thresholds are where rounding adds a digit before the point. */
static int decimals_of(double size)
{
	if (size >= 99.95)
		return 0;
	if (size >= 9.995)
		return 1;
	return size >= 0.9995 ? 2 : 3;
}

char *units_amount(double value, bool is_time)
{
	if (value == 0)
		return xstrdup("0");
	const char *const *units = is_time ? time_units : count_units;
	size_t last = (is_time ? ARRAY_SIZE(time_units) : ARRAY_SIZE(count_units)) - 1, unit = 0;
	for (; unit < last && fabs(value) >= 999.5; unit++)
		value /= 1000;
	if (fabs(value) < 0.1 || fabs(value) >= 1e6)
		return xasprintf("%.2g%s", value, units[unit]);
	bool is_whole_count = !is_time && unit == 0 && value == (double)(int)value;
	return xasprintf("%.*f%s", is_whole_count ? 0 : decimals_of(fabs(value)), value, units[unit]);
}

char *units_difference(double value, bool is_time)
{
	_cleanup_free_ char *amount = units_amount(value, is_time);
	return xasprintf("%s%s", value > 0 ? "+" : "", amount);
}

char *units_ratio(double ratio)
{
	if (ratio < 0.1 || ratio >= 1e6)
		return xasprintf("%.2g", ratio);
	if (ratio != 1 && fabs(ratio - 1) < 0.005)
		return xasprintf("%.3f", ratio);
	return xasprintf("%.*f", MIN(decimals_of(ratio), 2), ratio);
}

char *units_interval(double low, double high)
{
	_cleanup_free_ char *from = units_ratio(low), *to = units_ratio(high);
	return xasprintf("%s to %s", from, to);
}
