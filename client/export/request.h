/* What an encoder makes. */
#pragma once

#include "common/base.h"

/* A POST. Its headers are Content-Type and "Content-Encoding: gzip", the latter only if has_content_encoding. */
struct export_request {
	char *target;              /* path and query, to follow the base URL. It starts with "/", and is plain ASCII */
	const char *content_type;  /* static */
	bool has_content_encoding; /* false if the gzip is part of the format, as it is of pprof's */
	byte_vec body;             /* gzipped */
	uint64_t samples;          /* of all events */
};

typedef VEC(struct export_request) export_request_vec;
