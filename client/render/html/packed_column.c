#include "client/render/html/packed_column.h"

/* A number is written from its low end, in characters that JSON does not escape: any that hold five bits each, and then
 * a last one from another range. */
#define LAST_DIGIT_ZERO '#'
#define LAST_DIGITS ('\\' - LAST_DIGIT_ZERO)
#define DIGIT_ZERO ']'
#define DIGITS 32

void packed_add(struct packed_column *column, uint64_t number)
{
	for (; number >= LAST_DIGITS; number /= DIGITS)
		vec_add(&column->digits, (uint8_t)(DIGIT_ZERO + number % DIGITS));
	vec_add(&column->digits, (uint8_t)(LAST_DIGIT_ZERO + number));
}

void packed_add_signed(struct packed_column *column, int64_t number)
{
	packed_add(column, number < 0 ? 2 * ~(uint64_t)number + 1 : 2 * (uint64_t)number);
}

static json_t *take_string(byte_vec *text)
{
	json_t *string = json_stringn(text->count ? (const char *)text->items : "", text->count);
	vec_free(text);
	return string;
}

void packed_finish(struct packed_column *column, json_t *table, const char *name)
{
	json_object_set_new(table, name, take_string(&column->digits));
}

void packed_texts_add(struct packed_texts *column, const char *text)
{
	text = text ? text : "";
	size_t length = strlen(text);
	uint64_t hash = hash_bytes(text, length), number = map_get(&column->by_hash, hash, length);
	if (number && memcmp(column->distinct.items + column->starts.items[number - 1], text, length) == 0) {
		packed_add(&column->numbers, number);
		return;
	}
	packed_add(&column->numbers, 0);
	vec_add(&column->starts, (uint32_t)column->distinct.count);
	vec_append(&column->distinct, text, length);
	vec_add(&column->distinct, '\n');
	map_put(&column->by_hash, hash, length, column->starts.count);
}

void packed_texts_finish(struct packed_texts *column, json_t *table, const char *name)
{
	json_t *parts = json_pack("{so}", "distinct", take_string(&column->distinct));
	packed_finish(&column->numbers, parts, "numbers");
	json_object_set_new(table, name, parts);
	vec_free(&column->starts);
	map_clear(&column->by_hash);
}
