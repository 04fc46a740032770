/* The expected figures are SciPy's: stats.t, stats.ttest_rel() and stats.ttest_ind(equal_var=False). */

#include "tests/unit/test.h"

#include "client/analysis/diff/statistics.h"

#define VALUES(array) ((double_vec){ array, ARRAY_SIZE(array) })

static double steady[] = { 101.2, 98.7, 104.9, 99.5, 102.3 };
static double slower[] = { 121.0, 117.4, 131.8, 116.2, 126.5 };
static double erratic[] = { 108.1, 95.0, 131.4, 117.7, 102.9, 124.6, 111.3 };

TEST(students_t_agrees_with_scipy)
{
	static const struct {
		size_t degrees;
		double at_5_percent, at_6_per_mille, tails_beyond_2;
	} rows[] = {
		{ 1, 12.706205, 106.100154, 0.29516724 }, { 2, 4.302653, 12.851777, 0.18350342 },
		{ 3, 3.182446, 6.994391, 0.13932597 },    { 4, 2.776445, 5.321376, 0.11611652 },
		{ 9, 2.262157, 3.572577, 0.07655282 },    { 30, 2.042272, 2.957254, 0.05462504 },
		{ 1000, 1.962339, 2.753667, 0.04577035 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_float_equal(statistics_t_quantile(0.05, rows[i].degrees), rows[i].at_5_percent, 1e-5);
		assert_float_equal(statistics_t_quantile(0.006, rows[i].degrees), rows[i].at_6_per_mille, 1e-4);
		assert_float_equal(statistics_t_tails(-2, rows[i].degrees), rows[i].tails_beyond_2, 1e-7);
	}
}

TEST(paired_difference_agrees_with_scipy)
{
	double_vec values[] = { VALUES(steady), VALUES(slower) };
	struct estimate difference = statistics_difference(values, true);
	assert_int_equal(difference.degrees, 4);
	assert_float_equal(difference.value - statistics_reach(difference), 16.068270, 1e-5);
	assert_float_equal(difference.value + statistics_reach(difference), 26.451730, 1e-5);
	assert_false(statistics_may_be_zero(difference));
	assert_float_equal(statistics_deviation(&values[0]), 2.447856, 1e-6);

	/* The error is that which the matrix of covariances gives. */
	struct estimate logarithm = statistics_log_ratio(values, true);
	assert_float_equal(logarithm.value, 0.19048005, 1e-7);
	assert_float_equal(logarithm.error, 0.01352024, 1e-7);
}

TEST(unpaired_difference_is_welchs_with_the_degrees_rounded_down)
{
	struct estimate difference = statistics_difference((double_vec[]){ VALUES(steady), VALUES(erratic) }, false);
	assert_float_equal(difference.value, 11.68, 1e-5);
	assert_float_equal(difference.value / difference.error, 2.395542, 1e-5);
	assert_int_equal(difference.degrees, 6); /* of 6.63, with which p is 0.0497 */
	assert_true(statistics_may_be_zero(difference));
}

TEST(single_value_borrows_the_other_sides_spread_and_two_have_none)
{
	struct estimate one = statistics_difference((double_vec[]){ VALUES(steady), { slower, 1 } }, false);
	assert_int_equal(one.degrees, 4);
	assert_float_equal(one.error * one.error, 2.447856 * 2.447856 * (1 + 0.2), 1e-4);
	for (int is_paired = 0; is_paired < 2; is_paired++) {
		struct estimate both = statistics_difference((double_vec[]){ { steady, 1 }, { slower, 1 } }, is_paired);
		assert_int_equal(both.degrees, 0);
		assert_true(statistics_reach(both) == 0);
	}
}

TEST(outlier_needs_five_values_and_a_distance_that_matters)
{
	double values[] = { 100, 101, 150, 99, 100.5 };
	assert_int_equal(statistics_outlier(&VALUES(values), 5), 2);
	assert_int_equal(statistics_outlier(&VALUES(values), 60), 5);
	assert_int_equal(statistics_outlier(&(double_vec){ values, 4 }, 5), 4);
	assert_int_equal(statistics_outlier(&VALUES(erratic), 0), ARRAY_SIZE(erratic));
}
