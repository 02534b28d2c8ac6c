// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Interrupts: a poll on the ring's own CPU, at a chosen time. */
#include "nic.h"

static void nic_vector_handle(void *napi)
{
	__napi_schedule(napi);
}

static void nic_vector_fire(struct nic_vector *vector)
{
	WRITE_ONCE(vector->fired_at, ktime_get_ns());
	vector->interrupts++;

	/* Owning the NAPI keeps @call to one user, and makes napi_disable() wait for it. */
	if (napi_schedule_prep(&vector->napi) &&
	    smp_call_function_single_async(vector->cpu, &vector->call))
		__napi_schedule(&vector->napi);
}

static enum hrtimer_restart nic_vector_timer(struct hrtimer *timer)
{
	nic_vector_fire(container_of(timer, struct nic_vector, timer));
	return HRTIMER_NORESTART;
}

void nic_vector_init(struct nic_vector *vector)
{
	INIT_CSD(&vector->call, nic_vector_handle, &vector->napi);
	hrtimer_init(&vector->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	vector->timer.function = nic_vector_timer;
}

/* The caller holds the ring's lock. */
void nic_vector_arm(struct nic_vector *vector, u64 due)
{
	vector->armed = true;
	if (due <= ktime_get_ns())
		nic_vector_fire(vector);
	else
		hrtimer_start(&vector->timer, due, HRTIMER_MODE_ABS);
}

/* Nothing but the ring's own poll may still arm @vector. */
void nic_vector_stop(struct nic_vector *vector)
{
	napi_disable(&vector->napi);

	/* A poll re-arms after it has given up the NAPI. */
	synchronize_net();
	hrtimer_cancel(&vector->timer);
	vector->armed = false;
}
