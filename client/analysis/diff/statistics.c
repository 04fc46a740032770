#include "client/analysis/diff/statistics.h"

#include <math.h>

#define INTERVAL_TAILS 0.05

/* Beyond this, Student's t is nearly the normal distribution. */
#define MOST_DEGREES 1000

/* Fewer values than this would leave too few to tell their spread by. */
#define FEWEST_VALUES_FOR_AN_OUTLIER 5

/* How often values of one normal distribution are taken to have an outlier. Each time costs the interval some of its
 * coverage. */
#define FALSE_OUTLIER_RATE 0.01

/* For whole degrees of freedom, the distribution is a finite series in the cosine of atan(t / sqrt(degrees)). */
double statistics_t_tails(double t, size_t degrees)
{
	degrees = MIN(degrees, MOST_DEGREES);
	double angle = atan(fabs(t) / sqrt((double)degrees)), cosine = cos(angle);
	bool is_odd = degrees % 2;
	double sum = 0, term = is_odd ? cosine : 1;
	for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return 1 - (is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum);
}

/* Bisects the angle, whose range is finite as that of t is not. */
double statistics_t_quantile(double tails, size_t degrees)
{
	double low = 0, high = M_PI_2;
	for (int step = 0; step < 40; step++) {
		double middle = (low + high) / 2;
		if (statistics_t_tails(tan(middle), degrees) > tails)
			low = middle;
		else
			high = middle;
	}
	return tan(high);
}

double statistics_mean(const double_vec *values)
{
	double sum = 0;
	vec_foreach(value, values)
		sum += *value;
	return values->count ? sum / (double)values->count : 0;
}

double statistics_deviation(const double_vec *values)
{
	double mean = statistics_mean(values), squares = 0;
	vec_foreach(value, values)
		squares += (*value - mean) * (*value - mean);
	return values->count > 1 ? sqrt(squares / (double)(values->count - 1)) : 0;
}

static struct estimate paired_difference(const double_vec values[2])
{
	_cleanup_vec_ double_vec differences = { 0 };
	for (size_t i = 0; i < values[0].count; i++)
		vec_add(&differences, values[1].items[i] - values[0].items[i]);
	return (struct estimate){ statistics_mean(&differences),
				  statistics_deviation(&differences) / sqrt((double)differences.count),
				  differences.count - 1 };
}

struct estimate statistics_difference(const double_vec values[2], bool is_paired)
{
	if (is_paired)
		return paired_difference(values);
	struct estimate difference = { statistics_mean(&values[1]) - statistics_mean(&values[0]) };
	double counts[2] = { (double)values[0].count, (double)values[1].count };
	double deviations[2] = { statistics_deviation(&values[0]), statistics_deviation(&values[1]) };
	size_t fewest = MIN(values[0].count, values[1].count), most = MAX(values[0].count, values[1].count);

	/* A single value is taken to vary as the other side's do. */
	if (fewest == 1) {
		difference.error = MAX(deviations[0], deviations[1]) * sqrt(1 / counts[0] + 1 / counts[1]);
		difference.degrees = most - 1;
		return difference;
	}

	/* Welch's test, with its degrees of freedom rounded down. */
	double first = deviations[0] * deviations[0] / counts[0], second = deviations[1] * deviations[1] / counts[1];
	double part = first > 0 ? first / (first + second) : 0;
	double degrees = 1 / (part * part / (counts[0] - 1) + (1 - part) * (1 - part) / (counts[1] - 1));
	difference.error = sqrt(first + second);
	difference.degrees = MAX((size_t)(degrees + 1e-9), fewest - 1);
	return difference;
}

/* The delta method: to first order, the logarithm of a mean varies as the mean does in units of itself. A mean of
 * logarithms would do as well for the interval, but only plain means let the parts of a cost add up to it. */
struct estimate statistics_log_ratio(const double_vec values[2], bool is_paired)
{
	double means[2] = { statistics_mean(&values[0]), statistics_mean(&values[1]) };
	double_vec scaled[2] = { 0 };
	for (int side = 0; side < 2; side++)
		vec_foreach(value, &values[side])
			vec_add(&scaled[side], *value / means[side]);
	struct estimate logarithm = statistics_difference(scaled, is_paired);
	logarithm.value = log(means[1] / means[0]);
	vec_free(&scaled[0]);
	vec_free(&scaled[1]);
	return logarithm;
}

double statistics_reach(struct estimate estimate)
{
	return estimate.degrees > 0 ? estimate.error * statistics_t_quantile(INTERVAL_TAILS, estimate.degrees) : 0;
}

bool statistics_may_be_zero(struct estimate estimate)
{
	if (estimate.degrees == 0)
		return false;
	if (estimate.error == 0)
		return estimate.value == 0;
	return statistics_t_tails(estimate.value / estimate.error, estimate.degrees) >= INTERVAL_TAILS;
}

/* Grubbs's test: the furthest value is held against the mean and the spread of the others. */
size_t statistics_outlier(const double_vec *values, double least_distance)
{
	if (values->count < FEWEST_VALUES_FOR_AN_OUTLIER)
		return values->count;
	double mean = statistics_mean(values);
	size_t furthest = 0;
	for (size_t i = 1; i < values->count; i++)
		if (fabs(values->items[i] - mean) > fabs(values->items[furthest] - mean))
			furthest = i;

	_cleanup_vec_ double_vec others = { 0 };
	vec_append(&others, values->items, values->count);
	vec_remove(&others, furthest, 1);
	double distance = fabs(values->items[furthest] - statistics_mean(&others));
	double error = statistics_deviation(&others) * sqrt(1 + 1 / (double)others.count);
	double limit = error * statistics_t_quantile(FALSE_OUTLIER_RATE / (double)values->count, others.count - 1);
	return distance > MAX(limit, least_distance) ? furthest : values->count;
}
