// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <linux/homa.h>

#include "pattern.h"

#define PATTERN_TAGS	65521

static __u64 noise[(HOMA_MAX_MESSAGE_LENGTH + PATTERN_TAGS) / sizeof(__u64) + 2];

__u64 random_next(__u64 *state)
{
	__u64 mix = *state += 0x9e3779b97f4a7c15;

	mix = (mix ^ mix >> 30) * 0xbf58476d1ce4e5b9;
	mix = (mix ^ mix >> 27) * 0x94d049bb133111eb;
	return mix ^ mix >> 31;
}

static void make_noise(void)
{
	__u64 state = 0;

	for (size_t i = 0; i < sizeof(noise) / sizeof(*noise); i++)
		noise[i] = random_next(&state);
}

const __u8 *pattern(__u32 tag)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_noise);
	return (__u8 *)noise + tag % PATTERN_TAGS;
}

size_t matching_bytes(const struct iovec *parts, int count, const void *expected)
{
	const __u8 *want = expected;
	size_t matched = 0;

	for (int i = 0; i < count; matched += parts[i++].iov_len) {
		const __u8 *got = parts[i].iov_base;

		if (!memcmp(got, want + matched, parts[i].iov_len))
			continue;
		while (*got++ == want[matched])
			matched++;
		break;
	}
	return matched;
}

static __u64 woven_word(__u64 index, __u32 tag)
{
	__u64 mix = (index + tag * 0x94d049bb133111eb) * 0x9e3779b97f4a7c15;

	return (mix ^ mix >> 29) | 0x0101010101010101;
}

void weave(void *dest, __u64 offset, size_t count, __u32 tag)
{
	for (size_t done = 0, size; done < count; done += size, offset += size) {
		__u64 word = woven_word(offset / sizeof(word), tag);
		size_t skip = offset % sizeof(word);

		size = MIN(sizeof(word) - skip, count - done);
		/* With a constant size it is one store, which matters in an emulator. */
		if (size == sizeof(word))
			memcpy((__u8 *)dest + done, &word, sizeof(word));
		else
			memcpy((__u8 *)dest + done, (__u8 *)&word + skip, size);
	}
}

size_t woven_bytes(const void *data, __u64 offset, size_t count, __u32 tag)
{
	size_t matched = 0;
	__u8 expected[4096];

	while (matched < count) {
		struct iovec part = {
			(__u8 *)data + matched, MIN(sizeof(expected), count - matched)
		};
		size_t same;

		weave(expected, offset + matched, part.iov_len, tag);
		same = matching_bytes(&part, 1, expected);
		matched += same;
		if (same < part.iov_len)
			break;
	}
	return matched;
}
