// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "units.h"

#define BLANKS	" \t"

struct unit {
	const char *name;
	uint64_t size;
};

/* These are tc's, in which "bps" means bytes. The first that fits is used for output. */
static const struct unit rates[] = {
	{ "tbit", 1000000000000 }, { "gbit", 1000000000 }, { "mbit", 1000000 },
	{ "kbit", 1000 }, { "bit", 1 },
	{ "tibit", 1ULL << 40 }, { "gibit", 1 << 30 }, { "mibit", 1 << 20 }, { "kibit", 1 << 10 },
	{ "tbps", 8000000000000 }, { "gbps", 8000000000 }, { "mbps", 8000000 },
	{ "kbps", 8000 }, { "bps", 8 },
	{ "tibps", 8ULL << 40 }, { "gibps", 8ULL << 30 }, { "mibps", 8 << 20 },
	{ "kibps", 8 << 10 },
	{}
};

static const struct unit times[] = {
	{ "s", 1000000 }, { "ms", 1000 }, { "us", 1 },
	{ "sec", 1000000 }, { "msec", 1000 }, { "usec", 1 },
	{ "secs", 1000000 }, { "msecs", 1000 }, { "usecs", 1 },
	{}
};

static const struct unit no_unit[] = { { "", 1 }, {} };

/* A decimal number, kept as a fraction so that "0.1ms" is exact */
struct decimal {
	uint64_t digits, divisor;
};

/* Returns what follows the number, or NULL. */
static const char *scan_decimal(const char *text, struct decimal *number)
{
	bool fraction = false;

	*number = (struct decimal) { 0, 1 };
	text += strspn(text, BLANKS);
	if (!isdigit((unsigned char)*text))
		return NULL;
	for (;; text++) {
		if (*text == '.' && !fraction && isdigit((unsigned char)text[1]))
			fraction = true;
		else if (!isdigit((unsigned char)*text))
			return text + strspn(text, BLANKS);
		else if (__builtin_mul_overflow(number->digits, 10, &number->digits) ||
			 __builtin_add_overflow(number->digits, *text - '0', &number->digits) ||
			 __builtin_mul_overflow(number->divisor, fraction ? 10 : 1,
						&number->divisor))
			return NULL;
	}
}

/* With @exact, a value between two whole ones is refused; without, it is rounded down. */
static bool scan(const char *text, const struct unit *unit, bool exact, uint64_t *value)
{
	struct decimal number;
	size_t length;

	text = scan_decimal(text, &number);
	if (!text)
		return false;
	length = strcspn(text, BLANKS);
	if (text[length + strspn(text + length, BLANKS)])
		return false;
	*value = 0;
	if (!length && !number.digits)
		return true;	/* zero is the same in every unit */
	while (unit->name &&
	       (strlen(unit->name) != length || strncasecmp(text, unit->name, length)))
		unit++;
	if (!unit->name || __builtin_mul_overflow(number.digits, unit->size, &number.digits))
		return false;
	*value = number.digits / number.divisor;
	return !exact || !(number.digits % number.divisor);
}

bool scan_count(const char *text, uint64_t *count)
{
	return !strchr(text, '.') && scan(text, no_unit, true, count);
}

bool scan_rate(const char *text, uint64_t *bits_per_second)
{
	return scan(text, rates, false, bits_per_second);
}

bool scan_time(const char *text, uint64_t *us)
{
	return scan(text, times, true, us);
}

bool scan_range(const char *text, bool (*scan_end)(const char *, uint64_t *), uint64_t range[2])
{
	const char *dash = strchrnul(text, '-');

	return scan_end(strndupa(text, dash - text), &range[0]) &&
	       scan_end(*dash ? dash + 1 : text, &range[1]) && range[0] <= range[1];
}

static void write_quantity(FILE *out, const struct unit *unit, uint64_t value)
{
	while (value % unit->size)
		unit++;
	fprintf(out, "%" PRIu64 "%s", value / unit->size, value ? unit->name : "");
}

void write_rate(FILE *out, uint64_t bits_per_second)
{
	write_quantity(out, rates, bits_per_second);
}

void write_time(FILE *out, uint64_t us)
{
	write_quantity(out, times, us);
}
