/* Names the constants in an nmethod's instructions and in its constant section: classes, methods and their profiles,
 * objects, and numbers. A number is taken for a pointer only if a relocation or the metadata table says that it is one.
 */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/relocations.h"

void constants_explain(struct hot_nmethod *nmethod);

/* The Klass that an instruction holds or loads from the constant section, compressed or not; or 0. */
uint64_t constants_klass_at(struct hot_nmethod *nmethod, const struct relocations *relocations, size_t index);
