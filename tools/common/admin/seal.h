/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The planner's calls: JSON objects, sealed with the cluster's key. An answer opens only for its
 * own request. A request bears a stamp that the planner gave out lately, so the planner need
 * remember only the latest requests to refuse every replay, and no clocks need agree.
 */
#ifndef HOMA_TOOLS_SEAL_H
#define HOMA_TOOLS_SEAL_H

#include <homa.h>
#include <json.h>
#include <sodium.h>

#define KEY_PATH	"/etc/homa/steering.key"
#define PLANNER_PORT	146
#define SEAL_VERSION	1

/* Names and digests are this many hexadecimal digits. */
#define DIGEST_DIGITS	32

struct stamp {
	unsigned char run[16];	/* random, for each run of the planner */
	uint64_t ms;		/* on its clock, in its byte order */
};

struct nonce {
	unsigned char bytes[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
};

/* These two end the program if they fail. The second comes before all that follows. */
void make_key(const char *path);
void load_key(const char *path);

/* A hash that only those with the key can compute. */
void keyed_digest(const void *data, size_t size, char digest[DIGEST_DIGITS + 1]);

/*
 * @request is NULL for a request, and for an answer is its request's nonce. The first function
 * gives memory to free. The second gives a new object, or NULL and the @fault.
 */
struct iovec seal(json_object *body, const struct stamp *stamp, const struct nonce *request,
		  struct nonce *nonce);
json_object *unseal(const struct homa_msg *msg, struct stamp *stamp, const struct nonce *request,
		    struct nonce *nonce, const char **fault);

#endif /* HOMA_TOOLS_SEAL_H */
