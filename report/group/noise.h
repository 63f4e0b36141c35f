/* How far two sampled amounts can differ by chance. Samples are taken as independent. */
#pragma once

#include "report/report.h"

/* The standard deviations that one comparison must reach. */
#define OP_NOISE_LIMIT 3.0

/* The limit at which `comparisons` of equal things give a false alarm in under 1% of reports. */
double op_noise_limit(size_t comparisons);

/* The standard deviation of a difference in weight, if nothing has changed. Each argument is a
 * pair, before and after; `totals` tell what one sample weighs. */
double op_weight_noise(const struct op_amount amounts[2], const struct op_amount totals[2]);
/* The same for a difference in share, as a fraction. */
double op_share_noise(const struct op_amount amounts[2], const struct op_amount totals[2]);
/* In percent of `before`; infinite from 0. */
double op_growth(double before, double after);
