// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The provider's entry point.
 *
 * Each file uses only those that come before it here:
 *
 *   basics     wire.h, clock.h, object.h, log, address, buffer, completion, av
 *   endpoint   state.h, socket, rpc
 *   sending    send, answer
 *   receiving  source, pull, match, order
 *   dispatch   progress
 *   libfabric  info, cq, post, endpoint, domain, provider
 *
 * Errors are positive errno values, except in what goes back to libfabric.
 */
#include "domain.h"
#include "info.h"
#include "log.h"
#include "provider.h"

struct fi_provider provider = {
	.version = FI_VERSION(1, 0),
	.fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
	.name = NAME,
	.getinfo = info_get,
	.fabric = fabric_open,
};

struct fi_provider *fi_prov_ini(void)
{
	provider_handle = &provider;
	fi_param_define(&provider, "iface", FI_PARAM_STRING,
			"The network interface to use (default: the first that is up, apart from loopback)");
	return &provider;
}
