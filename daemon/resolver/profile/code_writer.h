/* Writes Profile.codes. The catalog's codes keep their ids, and the windows of cold code follow them in their order. */
#pragma once

#include "daemon/resolver/profile/cold_code.h"
#include "daemon/resolver/profile/compress.h"
#include "daemon/resolver/profile/reached_rows.h"

/* The catalog gains the strings that say which code was cut. */
void code_writer_write(struct catalog *catalog, const struct cold_code *cold, struct reached_rows *rows,
		       struct compressor *compressor);
