// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "seal.h"

#define KEY_BYTES	crypto_kdf_KEYBYTES
#define TAG_BYTES	crypto_aead_xchacha20poly1305_ietf_ABYTES

/* The sealed text follows. Every version begins with its number. */
struct header {
	unsigned char version;
	unsigned char unused[7];
	struct stamp stamp;
	struct nonce nonce;
};

/* What the tag covers besides the text. */
struct context {
	struct header header;
	struct nonce request;	/* zeros, in a request */
};

static unsigned char sealing_key[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
static unsigned char digest_key[crypto_generichash_KEYBYTES];

static void start_sodium(void)
{
	if (sodium_init() < 0)
		errx(EXIT_FAILURE, "cannot start libsodium");
}

void make_key(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char text[2 * KEY_BYTES + 1];
	unsigned char key[KEY_BYTES];

	start_sodium();
	crypto_kdf_keygen(key);
	sodium_bin2hex(text, sizeof(text), key, sizeof(key));
	if (fd < 0 || dprintf(fd, "%s\n", text) < 0 || fsync(fd) || close(fd))
		err(EXIT_FAILURE, "cannot make %s", path);
}

void load_key(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	unsigned char key[KEY_BYTES];
	char text[4 * KEY_BYTES];
	struct stat status;
	ssize_t length;
	size_t size;

	start_sodium();
	if (fd < 0 || fstat(fd, &status))
		err(EXIT_FAILURE, "cannot read the key (see 'homad key') in %s", path);
	if (status.st_mode & 077 || (status.st_uid && status.st_uid != geteuid()))
		errx(EXIT_FAILURE, "others have access to the key in %s; it must be root's, "
		     "with mode 600", path);
	length = read(fd, text, sizeof(text));
	if (length < 0 || sodium_hex2bin(key, sizeof(key), text, length, " \t\r\n", &size, NULL) ||
	    size != sizeof(key))
		errx(EXIT_FAILURE, "%s is not a key, which is 64 hexadecimal digits; "
		     "see 'homad key'", path);
	close(fd);
	crypto_kdf_derive_from_key(sealing_key, sizeof(sealing_key), 1, "steering", key);
	crypto_kdf_derive_from_key(digest_key, sizeof(digest_key), 2, "steering", key);
}

void keyed_digest(const void *data, size_t size, char digest[DIGEST_DIGITS + 1])
{
	unsigned char hash[DIGEST_DIGITS / 2];

	crypto_generichash(hash, sizeof(hash), data, size, digest_key, sizeof(digest_key));
	sodium_bin2hex(digest, DIGEST_DIGITS + 1, hash, sizeof(hash));
}

struct iovec seal(json_object *body, const struct stamp *stamp, const struct nonce *request,
		  struct nonce *nonce)
{
	struct context context = { .header = { .version = SEAL_VERSION, .stamp = *stamp } };
	const char *text = json_object_to_json_string_ext(body, JSON_C_TO_STRING_PLAIN);
	size_t length = strlen(text), size = sizeof(context.header) + length + TAG_BYTES;
	unsigned char *sealed = allocate(size, 1);

	randombytes_buf(nonce, sizeof(*nonce));
	context.header.nonce = *nonce;
	if (request)
		context.request = *request;
	memcpy(sealed, &context.header, sizeof(context.header));
	crypto_aead_xchacha20poly1305_ietf_encrypt(sealed + sizeof(context.header), NULL,
						   (const void *)text, length, (void *)&context,
						   sizeof(context), NULL, nonce->bytes,
						   sealing_key);
	return (struct iovec) { sealed, size };
}

json_object *unseal(const struct homa_msg *msg, struct stamp *stamp, const struct nonce *request,
		    struct nonce *nonce, const char **fault)
{
	struct context context = {};
	json_object *body = NULL;
	unsigned char *text;
	size_t size;

	size = homa_length(msg) - homa_copy(msg, 0, &context.header, sizeof(context.header));
	*fault = "it is of another version, or another program";
	if (context.header.version != SEAL_VERSION)
		return NULL;
	*fault = "the keys differ";
	if (size < TAG_BYTES)
		return NULL;
	if (request)
		context.request = *request;
	text = allocate(size, 1);
	homa_copy(msg, sizeof(context.header), text, size);
	if (!crypto_aead_xchacha20poly1305_ietf_decrypt(text, NULL, NULL, text, size,
							(void *)&context, sizeof(context),
							context.header.nonce.bytes, sealing_key)) {
		text[size - TAG_BYTES] = '\0';
		body = json_tokener_parse((char *)text);
		*fault = "its message is not JSON";
		*stamp = context.header.stamp;
		*nonce = context.header.nonce;
	}
	free(text);
	return body;
}
