/* The HTTP headers that a user adds to each request. They hold credentials, so no message here quotes a name or a
 * value. A name is a token and a value is printable ASCII, so neither can begin another header or request. */
#pragma once

#include "common/cursor.h"
#include "common/log.h"

#define MAX_HEADERS 64
#define MAX_HEADER_BYTES (16 * 1024UL) /* of a name with its value; few servers take more */

struct header {
	char *name, *value;
};

typedef VEC(struct header) header_vec;

/* In each of these, a header replaces an earlier one of its name, in any letter case. They return 0, or -EINVAL with a
 * message that is worded to follow the name of the input and a colon. */
int headers_set(header_vec *headers, struct cursor name, struct cursor value, struct failure *failure);

/* "Name: value" */
int headers_parse_line(header_vec *headers, struct cursor line, struct failure *failure);

/* One such line or more. Empty lines, and those that begin with "#", are skipped. */
int headers_parse_file(header_vec *headers, struct cursor file, struct failure *failure);

/* "name=value,name=value" with percent-encoding, as in OTEL_EXPORTER_OTLP_HEADERS. */
int headers_parse_list(header_vec *headers, struct cursor list, struct failure *failure);

/* Overwrites with asterisks each word of a header's value that a reply repeats, so that the reply can be logged. */
void headers_mask(const header_vec *headers, byte_vec *reply);

void headers_clear(header_vec *headers);
