/* A small profile of two functions, as bytes or as a message that a test can change. */
#pragma once

#include "common/framing.h"
#include "tests/unit/replay.h"

extern const char first_sled[], second_sled[];

/* Five samples with a weight of 1000: 600 in first_sled, 350 in second_sled and 50 in no code. */
void sleds_profile(byte_vec *ret);
Hotasm__Profile *sleds_message(void);

/* Gives NULL if the profile is refused. */
struct profile *sleds_open(const Hotasm__Profile *message);

/* The caller frees the text. ret_size may be NULL. */
char *sleds_render(const struct profile *profile, struct view view, enum report_format format, size_t *ret_size);

/* These return the index of the new row. */
uint32_t sleds_add_string(Hotasm__Profile *message, const char *text);
uint32_t sleds_add_frame(Hotasm__Profile *message, uint32_t file, uint32_t line);

/* Appends to a repeated field of an unpacked message. */
#define add_row(message, field, value) \
	((message)->field = xreallocarray((message)->field, (message)->n_##field + 1, sizeof(__typeof__(value))), \
	 (message)->field[(message)->n_##field++] = (value))
