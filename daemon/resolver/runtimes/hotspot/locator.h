/* Turns addresses in a JVM's code cache into the catalog's code and locations: the names, bytes and lines that the
 * profile shows. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/promotion.h"
#include "daemon/resolver/runtimes/runtime.h"

/* Starts out zeroed, except for `cache` and the same in `promotion`, which is borrowed. */
struct locator {
	struct code_cache *cache;
	struct map windows;     /* struct code for each window of a blob in which no stub is known */
	struct map interpreted; /* struct code for each interpreted method; its offsets are bytecode indices */
	struct map stub_names;  /* the names of the branch targets outside nmethods, by address */
	/* The samples in nmethods from between the trial's start and the first reading of the JVM's sweep count or GC
	 * epoch. With no earlier reading to compare, nothing proves that the sampled nmethod was not replaced by then.
	 * That is likely only in a JVM whose count then moves CHURN_EPOCH_CHANGES times, and there these become
	 * [unknown]. */
	u32_vec early_locations;
	struct promotion promotion;
};

void locator_clear(struct locator *locator);
void locator_collect(struct locator *locator, struct marks *marks);

/* These implement `locate` and `name` of struct runtime, for an address in the code cache. */
uint32_t locator_locate(struct locator *locator, const struct lookup *lookup);
char *locator_name(struct locator *locator, const struct lookup *lookup);

/* The location of a bytecode index in a method that is being interpreted. */
uint32_t locator_locate_bytecode(struct locator *locator, const struct java_method *method, uint64_t bci);
