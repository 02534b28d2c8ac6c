// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * W1-W5 are the workloads of Montazeri, Li, Alizadeh and Ousterhout, "Homa: A
 * Receiver-Driven Low-Latency Transport Protocol Using Network Priorities",
 * SIGCOMM 2018, tabulated on a new grid and capped at 1,000,000 bytes.
 */
#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "base.h"
#include "message.h"
#include "workload.h"

/* Memcached at Facebook, ETC model (Atikoglu et al., SIGMETRICS 2012) */
static const struct cdf_point w1[] = {
	{ 8, 0.31094 }, { 10, 0.32768 }, { 11, 0.41757 },
	{ 13, 0.42175 }, { 14, 0.44155 }, { 15, 0.47 },
	{ 16, 0.4748218 }, { 40, 0.5288587 }, { 78, 0.5985625 },
	{ 105, 0.6407877 }, { 147, 0.6946917 }, { 187, 0.7366096 },
	{ 226, 0.7703118 }, { 274, 0.8044266 }, { 332, 0.8370103 },
	{ 402, 0.8672847 }, { 487, 0.8946181 }, { 562, 0.9129053 },
	{ 649, 0.929064 }, { 750, 0.943179 }, { 866, 0.9550931 },
	{ 1000, 0.9650184 }, { 1210, 0.9753812 }, { 1400, 0.9814821 },
	{ 1690, 0.9874307 }, { 2050, 0.9917193 }, { 2490, 0.9946635 },
	{ 3010, 0.9965795 }, { 3830, 0.9980983 }, { 4870, 0.9989608 },
	{ 6490, 0.9995061 }, { 8660, 0.9997702 }, { 12700, 0.9999187 },
	{ 20500, 0.9999784 }, { 38300, 0.9999963 }, { 100000, 1 },
};

/* A search application at Google (R. Sivaram, 2008) */
static const struct cdf_point w2[] = {
	{ 8, 0.1701076 }, { 20, 0.1701076 }, { 33, 0.1890085 },
	{ 40, 0.2357338 }, { 51, 0.2852077 }, { 68, 0.3275264 },
	{ 133, 0.3443204 }, { 162, 0.3862829 }, { 196, 0.4198704 },
	{ 261, 0.4628217 }, { 301, 0.5742394 }, { 332, 0.6453763 },
	{ 383, 0.7361686 }, { 422, 0.7908984 }, { 511, 0.8929003 },
	{ 536, 0.9121583 }, { 649, 0.9280119 }, { 825, 0.9440976 },
	{ 1100, 0.9600788 }, { 1540, 0.9722447 }, { 2260, 0.9829398 },
	{ 3010, 0.9894042 }, { 4220, 0.9953454 }, { 5900, 0.9970541 },
	{ 8660, 0.9984512 }, { 14000, 0.998795 }, { 22600, 0.9990206 },
	{ 42200, 0.9992228 }, { 61900, 0.9993257 }, { 95300, 0.9996472 },
	{ 133000, 0.9998624 }, { 187000, 0.9999277 }, { 274000, 0.9999755 },
	{ 681000, 0.9999864 }, { 1000000, 0.9999913 }, { 1000000, 1 },
};

/* All RPCs of a Google datacenter (R. Sivaram, 2008) */
static const struct cdf_point w3[] = {
	{ 8, 0.0648826 }, { 20, 0.0648826 }, { 44, 0.1222856 },
	{ 68, 0.1603041 }, { 82, 0.2241488 }, { 100, 0.2782869 },
	{ 147, 0.3794451 }, { 187, 0.4338824 }, { 261, 0.4969862 },
	{ 301, 0.5702872 }, { 365, 0.656023 }, { 422, 0.7101479 },
	{ 536, 0.7890789 }, { 715, 0.8263901 }, { 1050, 0.864172 },
	{ 1470, 0.889578 }, { 2150, 0.9107791 }, { 3010, 0.9249837 },
	{ 5900, 0.9524208 }, { 9090, 0.9680837 }, { 12100, 0.9772257 },
	{ 16200, 0.9842169 }, { 21500, 0.9873559 }, { 30100, 0.9898413 },
	{ 42200, 0.9916567 }, { 86600, 0.9951182 }, { 105000, 0.9961455 },
	{ 133000, 0.9971616 }, { 169000, 0.9977176 }, { 215000, 0.9981571 },
	{ 332000, 0.9988895 }, { 422000, 0.9992415 }, { 536000, 0.9995083 },
	{ 715000, 0.9996356 }, { 1000000, 0.9997453 }, { 1000000, 1 },
};

/* Hadoop at Facebook (Roy et al., SIGCOMM 2015) */
static const struct cdf_point w4[] = {
	{ 53, 0.00074 }, { 100, 0.0077529 }, { 215, 0.0146065 },
	{ 301, 0.051815 }, { 316, 0.10159 }, { 332, 0.1425633 },
	{ 383, 0.20464 }, { 422, 0.220756 }, { 487, 0.2665618 },
	{ 562, 0.3919512 }, { 619, 0.47062 }, { 715, 0.5372917 },
	{ 787, 0.57015 }, { 866, 0.5872294 }, { 1050, 0.6094566 },
	{ 1540, 0.6467715 }, { 1690, 0.6673302 }, { 2870, 0.6798662 },
	{ 7500, 0.7058666 }, { 11000, 0.7106614 }, { 33200, 0.7232419 },
	{ 40200, 0.7399017 }, { 44200, 0.7573899 }, { 51100, 0.8136055 },
	{ 71500, 0.8338978 }, { 82500, 0.8717094 }, { 115000, 0.897095 },
	{ 147000, 0.9122919 }, { 237000, 0.9427191 }, { 287000, 0.952674 },
	{ 365000, 0.957496 }, { 487000, 0.9629448 }, { 619000, 0.9659403 },
	{ 909000, 0.9713948 }, { 1000000, 0.9721 }, { 1000000, 1 },
};

/* Web search at Microsoft (Alizadeh et al., SIGCOMM 2010) */
static const struct cdf_point w5[] = {
	{ 1430, 0.025 }, { 2050, 0.025 }, { 2150, 0.0250874 },
	{ 9090, 0.1464161 }, { 9530, 0.1511738 }, { 10500, 0.1560191 },
	{ 11000, 0.1583631 }, { 14000, 0.171599 }, { 19600, 0.1988095 },
	{ 20500, 0.2074265 }, { 27400, 0.2856573 }, { 28700, 0.3001701 },
	{ 48700, 0.3973517 }, { 51100, 0.4082024 }, { 75000, 0.5138827 },
	{ 78700, 0.5300327 }, { 196000, 0.5998542 }, { 205000, 0.6011157 },
	{ 348000, 0.6193321 }, { 365000, 0.6213909 }, { 383000, 0.6226673 },
	{ 402000, 0.6250883 }, { 422000, 0.6275425 }, { 442000, 0.6301838 },
	{ 487000, 0.6358524 }, { 511000, 0.6389735 }, { 536000, 0.6420809 },
	{ 562000, 0.6454706 }, { 590000, 0.6489832 }, { 715000, 0.6649543 },
	{ 750000, 0.6693526 }, { 787000, 0.6741339 }, { 866000, 0.684138 },
	{ 953000, 0.6952807 }, { 1000000, 0.7 }, { 1000000, 1 },
};

/* Under pure SRPT, the common length here would starve the rare one. */
static const struct cdf_point starve[] = {
	{ 700000, 0.95 }, { 1000000, 0.95 }, { 1000000, 1 },
};

static const struct {
	const char *name;
	const struct cdf_point *points;
	int count;
} named[] = {
	{ "w1", w1, ARRAY_SIZE(w1) },
	{ "w2", w2, ARRAY_SIZE(w2) },
	{ "w3", w3, ARRAY_SIZE(w3) },
	{ "w4", w4, ARRAY_SIZE(w4) },
	{ "w5", w5, ARRAY_SIZE(w5) },
	{ "starve", starve, ARRAY_SIZE(starve) },
};

int workload_parse(struct workload *workload, const char *text)
{
	double length;
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		if (!strcasecmp(text, named[i].name)) {
			workload->points = named[i].points;
			workload->count = named[i].count;
			return 0;
		}
	}
	length = parse_scaled(text, &end);
	if (*end || !(length >= 1 && length <= MAX_LENGTH) || length != floor(length))
		return -1;
	workload->points = NULL;
	workload->count = 1;
	workload->length = length;
	return 0;
}

int workload_step(const struct workload *workload, int index)
{
	int length = workload->points ? workload->points[index].length :
					workload->length;

	return MAX(length, MIN_LENGTH);
}

int workload_length(const struct workload *workload, double fraction)
{
	const struct cdf_point *low, *high = workload->points;
	double share;

	if (!high || fraction <= high->fraction)
		return workload_step(workload, 0);
	while (high->fraction < fraction)
		high++;
	low = high - 1;
	share = (fraction - low->fraction) / (high->fraction - low->fraction);
	return MAX(lround(low->length + share * (high->length - low->length)),
		   MIN_LENGTH);
}

double workload_mean(const struct workload *workload,
		     int64_t (*cost)(int length, const void *arg), const void *arg)
{
	const struct cdf_point *points = workload->points;
	const int slices = 16;
	double sum = cost(workload_step(workload, 0), arg);

	if (!points)
		return sum;
	sum *= points[0].fraction;
	for (int i = 1; i < workload->count; i++) {
		double width = (points[i].fraction - points[i - 1].fraction) /
			       slices;

		for (int slice = 0; slice < slices; slice++) {
			double at = points[i].fraction - (slice + 0.5) * width;

			sum += width * cost(workload_length(workload, at), arg);
		}
	}
	return sum;
}
