/* Sampling noise. */
#include "report/group/noise.h"

#include <math.h>

#define FALSE_ALARMS 0.01

/* Bonferroni's correction, on the normal distribution's two tails. */
double op_noise_limit(size_t comparisons)
{
	double limit = OP_NOISE_LIMIT;

	while (erfc(limit / M_SQRT2) * (double)comparisons > FALSE_ALARMS)
		limit += 0.01;
	return limit;
}

static double mean_weight(struct op_amount amount)
{
	return (double)amount.weight / (double)OP_MAX(amount.samples, 1);
}

/* A count of samples is a Poisson variable, whose mean the two sides estimate together. */
double op_weight_noise(const struct op_amount amounts[2], const struct op_amount totals[2])
{
	double samples = 0, per_weight = 0, periods = 0;

	for (int side = 0; side < 2; side++) {
		double period =
			fmax(1, fmax(mean_weight(amounts[side]), mean_weight(totals[side])));

		samples += (double)amounts[side].weight / period;
		per_weight += 1 / period;
		periods += period;
	}
	return sqrt(samples / per_weight * periods);
}

double op_share_noise(const struct op_amount amounts[2], const struct op_amount totals[2])
{
	double hits = 0, samples = 0, inverses = 0;

	for (int side = 0; side < 2; side++) {
		double count = (double)OP_MAX(totals[side].samples, 1);

		hits += count * (double)amounts[side].weight /
			(double)OP_MAX(totals[side].weight, 1);
		samples += count;
		inverses += 1 / count;
	}

	double share = hits / samples;

	return sqrt(fmax(0, share * (1 - share)) * inverses);
}

double op_growth(double before, double after)
{
	if (before > 0)
		return 100 * (after - before) / before;
	return after > 0 ? INFINITY : 0;
}
