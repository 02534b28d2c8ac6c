// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Slows a guest's clock, so that one emulated CPU can carry datacenter rates. Writing N to
 * the parameter "shift" makes a nanosecond last 2^N of them. Timers, qdiscs and
 * clock_gettime() all follow; sched_clock() does not.
 *
 * The guest has one CPU, so disabling interrupts excludes every reader of the clock.
 */
#include <linux/clockchips.h>
#include <linux/clocksource.h>
#include <linux/module.h>
#include <asm/tsc.h>

#define MAX_SHIFT	20

/* The kernel exports no way to find the timer, so the loader reads its address. */
static unsigned long timer_address;
module_param(timer_address, ulong, 0);

static struct clock_event_device *timer, undilated;
static u64 changed_at, ticks_then;
static unsigned int shift;

static u64 dilated_ticks(struct clocksource *clock)
{
	return ticks_then + ((rdtsc() - changed_at) >> shift);
}

static struct clocksource dilated_clock = {
	.name = "dilated",
	.rating = 499,
	.read = dilated_ticks,
	.mask = CLOCKSOURCE_MASK(64),
	.flags = CLOCK_SOURCE_IS_CONTINUOUS,
};

static int set_shift(const char *text, const struct kernel_param *param)
{
	unsigned int wanted;

	if (!timer || kstrtouint(text, 10, &wanted) || wanted > MAX_SHIFT)
		return -EINVAL;
	local_irq_disable();
	ticks_then = dilated_ticks(&dilated_clock);
	changed_at = rdtsc();
	shift = wanted;
	timer->shift = undilated.shift - shift;
	timer->max_delta_ns = undilated.max_delta_ns >> shift;
	timer->min_delta_ns = max(undilated.min_delta_ns >> shift, 1);
	/* The pending interrupt was set at the old pace. An early one sets it again. */
	timer->set_next_event(timer->min_delta_ticks, timer);
	local_irq_enable();
	return 0;
}
module_param_call(shift, set_shift, param_get_uint, &shift, 0644);

/* There is no exit, since the timer would have to be restored and no guest needs that. */
static int __init dilate_init(void)
{
	if (!timer_address || num_possible_cpus() != 1)
		return -EINVAL;
	timer = per_cpu_ptr((struct clock_event_device __percpu __force *)timer_address, 0);
	undilated = *timer;
	return clocksource_register_khz(&dilated_clock, tsc_khz);
}
module_init(dilate_init);

MODULE_DESCRIPTION("Time dilation for Homa's test rig");
MODULE_LICENSE("Dual BSD/GPL");
