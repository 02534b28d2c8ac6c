// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The provider's entry point.
 *
 * Each file uses only those that come before it here:
 *
 *   basics     wire.h, compat.h, clock.h, object.h, log, address, interface, buffer, atomic
 *   objects    waiter, completion, av, region
 *   endpoint   state.h, socket, peer, rpc, call
 *   receiving  receive, source, land, match, rma, order
 *   sending    send, failure, bulk, stream
 *   dispatch   progress, process
 *   libfabric  info, cq, counter, eq, mr, post and post_*, endpoint, domain, provider
 *
 * Errors are positive errno values, except in what goes back to libfabric.
 */
#include "domain.h"
#include "info.h"
#include "log.h"
#include "process.h"
#include "provider.h"
#include "wire.h"

struct fi_provider provider = {
	.version = FI_VERSION(WIRE_VERSION, 0),
	.name = NAME,
	.getinfo = info_get,
	.fabric = fabric_open,
	.cleanup = process_exit,
};

struct fi_provider *fi_prov_ini(void)
{
	/*
	 * libfabric passes over a provider that is older than the API asked for. Within a major
	 * version, whatever is new has to be asked for by a capability, a flag or a call.
	 */
	provider.fi_version = MIN(fi_version(), FI_VERSION(2, 0xffff));
	provider_handle = &provider;
	fi_param_define(&provider, "iface", FI_PARAM_STRING,
			"The network interface to use (default: the fastest that leads to other hosts)");
	return &provider;
}
