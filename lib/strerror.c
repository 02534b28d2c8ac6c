// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <string.h>

#include "homa.h"

const char *homa_strerror(int error)
{
	switch (error) {
	case ENOPKG:
		return "the homa kernel module is not loaded and cannot be loaded: "
		       "install homa-dkms, or run 'make' and 'sudo insmod homa.ko' in "
		       "the source tree; 'homactl check' says what stands in the way";
	case ENOTCONN:
		return "no server on that port: the host runs Homa, but nothing there "
		       "accepts requests";
	case EPROTONOSUPPORT:
		return "the peer does not speak Homa: load the homa module there, or "
		       "let IP protocol 146 through its firewall";
	case ETIME:
		return "the deadline passed before the response came: the server is slow or "
		       "overloaded, or the deadline is too short; the request may have run";
	case ETIMEDOUT:
		return "timed out: the call's own time limit ran out, or else the peer is down "
		       "or a firewall drops IP protocol 146; 'homactl check HOST' tests those";
	case EHOSTUNREACH:
		return "host unreachable: it is down, or a router or firewall on the "
		       "way refuses IP protocol 146";
	case ENETUNREACH:
		return "network unreachable: there is no route to that host";
	case ECONNRESET:
		return "the server restarted, moved or lost the request, which may or may not "
		       "have run";
	case EMSGSIZE:
		return "message too long: its receiver refused it or must raise its limit with "
		       "homa_take_large(), a host's homa module is too old for more than "
		       "1,000,000 bytes, or a send that may not wait exceeds SO_SNDBUF";
	case EADDRINUSE:
		return "another Homa socket has that port; 'homactl sockets' shows its owner, "
		       "and one user's sockets may share it if all set SO_REUSEPORT";
	case ECANCELED:
		return "the RPC was given up by this program, and its buffers are free";
	case ESHUTDOWN:
		return "the socket has been shut down, or has finished draining";
	default:
		return strerror(error);
	}
}
