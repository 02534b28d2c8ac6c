// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gloo. "own" is the segmented ring that PyTorch calls, and its number is the segment's bytes.
 * The number after "bcube" is its base.
 */
#include <err.h>
#include <sys/stat.h>

#include <gloo/allreduce.h>
#include <gloo/allreduce_bcube.h>
#include <gloo/allreduce_halving_doubling.h>
#include <gloo/allreduce_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include <map>

extern "C" {
#include "backend.h"
#include "slow_clock.h"
#include "team.h"
}

using Options = gloo::AllreduceOptions;

static std::shared_ptr<gloo::transport::Device> device;
static std::shared_ptr<gloo::rendezvous::Context> context;
static std::string chosen;
static int parameter;

/* Gloo's older algorithms are objects, each bound to a buffer and a count. */
static std::map<size_t, std::unique_ptr<gloo::Algorithm>> bound;

void backend_start(void)
{
	gloo::transport::tcp::attr attr;

	attr.iface = "eth0";
	attr.ai_family = AF_INET;
	device = gloo::transport::tcp::CreateDevice(attr);
	await_slow_clock();
}

static void leave_group()
{
	team_wait();
	bound.clear();
	team_wait();
	context.reset();
}

void backend_group(int rank, const char *algorithm, int number)
{
	static int groups;
	auto folder = "/run/gloo-" + std::to_string(team.job) + "-" + std::to_string(groups++);

	leave_group();
	chosen = algorithm;
	parameter = number;
	mkdir(folder.c_str(), 0700);
	gloo::rendezvous::FileStore store(folder);
	context = std::make_shared<gloo::rendezvous::Context>(
		rank, team.hosts, chosen == "bcube" && number ? number : 2);
	context->connectFullMesh(store, device);
}

template <typename Algorithm>
static std::unique_ptr<gloo::Algorithm> make(float *data, size_t count)
{
	return std::make_unique<Algorithm>(context, std::vector<float *>{ data }, count);
}

static std::unique_ptr<gloo::Algorithm> make_chosen(float *data, size_t count)
{
	if (chosen == "ring")
		return make<gloo::AllreduceRing<float>>(data, count);
	if (chosen == "ring-chunked")
		return make<gloo::AllreduceRingChunked<float>>(data, count);
	if (chosen == "halving-doubling")
		return make<gloo::AllreduceHalvingDoubling<float>>(data, count);
	if (chosen == "bcube")
		return make<gloo::AllreduceBcube<float>>(data, count);
	errx(2, "Gloo has no algorithm '%s'", chosen.c_str());
}

static bool is_bound()
{
	return chosen != "own" && chosen != "own-bcube";
}

void backend_prepare(float *data, size_t count)
{
	if (!is_bound() || bound[count])
		return;
	bound[count] = make_chosen(data, count);
	/* Gloo spins on a message for which it has no buffer yet. */
	team_wait();
}

void backend_all_reduce(float *data, size_t count)
{
	if (is_bound())
		return bound.at(count)->run();

	Options options(context);

	options.setOutput(data, count);
	options.setReduceFunction([](void *sum, const void *a, const void *b, size_t n) {
		gloo::sum<float>(sum, a, b, n);
	});
	options.setAlgorithm(chosen == "own" ? Options::Algorithm::RING : Options::Algorithm::BCUBE);
	if (parameter)
		options.setMaxSegmentSize(parameter);
	gloo::allreduce(options);
}

void backend_stop(void)
{
	leave_group();
	device.reset();
}
