#include "daemon/resolver/runtimes/constant_text.h"

#include <float.h>
#include <math.h>

#include "common/text.h"

#define EXTENDED_FLOAT_BYTES 10
/* Larger integers are mostly masks, hashes and the multipliers that replace a division, which read better in hex. */
#define MAX_DECIMAL 1000000

static void append(byte_vec *text, const char *more)
{
	vec_append(text, more, strlen(more));
}

static char *finish(byte_vec *text)
{
	vec_add(text, '\0');
	return (char *)take_ptr(text->items);
}

/* Writes the fewest digits that read back as the same number. Returns false for a NaN, whose bits say more. */
static bool write_float(struct cursor lane, char *text, size_t size)
{
	union {
		float single;
		double twice;
		long double extended;
	} number = { .extended = 0 };
	size_t bytes = lane.left;
	bool is_extended = bytes == EXTENDED_FLOAT_BYTES && LDBL_MANT_DIG == 64;
	if (bytes != sizeof(float) && bytes != sizeof(double) && !is_extended)
		return false;
	cursor_copy(&lane, &number, bytes);
	long double value = number.extended;
	if (!is_extended)
		value = bytes == sizeof(float) ? number.single : number.twice;
	if (isnan(value))
		return false;

	for (int digits = bytes == sizeof(float) ? FLT_DIG : DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
		snprintf(text, size, "%.*Lg", digits, value);
		if (bytes == sizeof(float) && strtof(text, NULL) == number.single)
			break;
		if (bytes == sizeof(double) && strtod(text, NULL) == number.twice)
			break;
		if (is_extended && strtold(text, NULL) == value)
			break;
	}
	if (!strpbrk(text, ".ei"))
		snprintf(text + strlen(text), size - strlen(text), ".0");
	return true;
}

static bool write_decimal(struct cursor lane, bool is_signed, char *text, size_t size)
{
	uint64_t bits = 0;
	size_t bytes = lane.left;
	if (bytes > sizeof(bits))
		return false;
	cursor_copy(&lane, &bits, bytes);
	unsigned unused = 64 - 8 * (unsigned)bytes;
	int64_t value = is_signed ? (int64_t)(bits << unused) >> unused : (int64_t)bits;
	if (value > MAX_DECIMAL || value < (is_signed ? -MAX_DECIMAL : 0))
		return false;
	snprintf(text, size, "%" PRId64, value);
	return true;
}

static void append_lane(byte_vec *text, struct cursor lane, enum element_type type)
{
	char number[48];
	bool is_written = type == ELEMENT_FLOAT && write_float(lane, number, sizeof(number));
	if (type == ELEMENT_SIGNED || type == ELEMENT_UNSIGNED)
		is_written = write_decimal(lane, type == ELEMENT_SIGNED, number, sizeof(number));
	if (is_written) {
		append(text, number);
		return;
	}
	size_t top = lane.left - 1;
	while (top > 0 && lane.at[top] == 0)
		top--;
	for (size_t i = top + 1; i-- > 0;) {
		snprintf(number, sizeof(number), i == top ? "0x%x" : "%02x", lane.at[i]);
		append(text, number);
	}
}

static bool repeats_every(struct cursor bytes, size_t period)
{
	return period < bytes.left && memcmp(bytes.at, bytes.at + period, bytes.left - period) == 0;
}

/* Bits of unknown type are cut where they repeat, so that a mask reads as one. */
static uint16_t choose_width(struct cursor bytes)
{
	if (bytes.left % 4 != 0 || (bytes.left <= 8 && !repeats_every(bytes, 4)))
		return (uint16_t)bytes.left;
	return bytes.left % 8 == 0 && !repeats_every(bytes, 4) && repeats_every(bytes, 8) ? 8 : 4;
}

char *constant_text_of_number(struct cursor bytes, struct lanes lanes)
{
	if (lanes.bytes == 0 || bytes.left % lanes.bytes != 0)
		lanes = (struct lanes){ ELEMENT_OTHER, choose_width(bytes) };
	size_t count = bytes.left / lanes.bytes;
	bool is_uniform = repeats_every(bytes, lanes.bytes);
	byte_vec text = { 0 };
	append(&text, count > 1 ? "{" : "");
	struct cursor lane;
	for (size_t i = 0; i < (is_uniform ? 1 : count) && cursor_take(&bytes, lanes.bytes, &lane) == 0; i++) {
		append(&text, i > 0 ? ", " : "");
		append_lane(&text, lane, lanes.type);
	}
	if (is_uniform) {
		char times[32];
		snprintf(times, sizeof(times), " x %zu", count);
		append(&text, times);
	}
	append(&text, count > 1 ? "}" : "");
	return finish(&text);
}

char *constant_text_of_string(struct cursor bytes)
{
	static const char special[] = "\n\r\t\"\\\033";
	static const char *const escapes[] = { "\\n", "\\r", "\\t", "\\\"", "\\\\", "\\033" };
	size_t shown = MIN(bytes.left, MAX_SHOWN_STRING_BYTES);
	/* A cut must not fall inside a character of UTF-8. */
	while (shown > 0 && shown < bytes.left && (bytes.at[shown] & 0xc0) == 0x80)
		shown--;
	if (shown == 0 || memchr(bytes.at, '\0', bytes.left))
		return NULL;
	byte_vec text = { 0 };
	append(&text, "\"");
	for (size_t i = 0; i < shown; i++) {
		const char *found = strchr(special, bytes.at[i]);
		if (found)
			append(&text, escapes[found - special]);
		else
			vec_add(&text, bytes.at[i]);
	}
	append(&text, shown < bytes.left ? "\"..." : "\"");
	_cleanup_free_ char *quoted = finish(&text);
	return text_is_sanitized(quoted) ? take_ptr(quoted) : NULL;
}
