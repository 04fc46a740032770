/* What a few runs say about the next: differences of means with their errors, Student's t, and outliers. */
#pragma once

#include "common/base.h"

typedef VEC(double) double_vec;

/* How many standard errors a 95% interval reaches each way, if the error is known and not estimated. */
#define STATISTICS_NORMAL_REACH 1.96

/* A figure, and how far chance could have moved it. */
struct estimate {
	double value;
	double error;   /* the standard error */
	size_t degrees; /* of freedom of that error; 0 if there were too few values to estimate it */
};

/* The probability that Student's t lies further from 0 than `t`, on either side. `degrees` is at least 1. */
double statistics_t_tails(double t, size_t degrees);

/* The distance from 0 beyond which Student's t lies with this probability, on either side. */
double statistics_t_quantile(double tails, size_t degrees);

/* Both are 0 for no values, and the standard deviation is 0 for one. */
double statistics_mean(const double_vec *values);
double statistics_deviation(const double_vec *values);

/* The mean of the second values less that of the first. Paired values are equal in number. */
struct estimate statistics_difference(const double_vec values[2], bool is_paired);

/* The logarithm of the second values' mean over that of the first. Both means must be above 0. */
struct estimate statistics_log_ratio(const double_vec values[2], bool is_paired);

/* How far an estimate's 95% interval reaches each way; 0 if its error is unknown. */
double statistics_reach(struct estimate estimate);

/* Whether 0 lies within an estimate's 95% interval. False if its error is unknown. */
bool statistics_may_be_zero(struct estimate estimate);

/* The index of the one value that lies too far from the rest to be of their kind, and at least `least_distance` from
 * their mean; or values->count if none does. */
size_t statistics_outlier(const double_vec *values, double least_distance);
