#include "client/analysis/waits/java_waits.h"

/* How well a method tells a wait from others. */
enum rank {
	RANK_NONE,
	RANK_MEANS_OF_WAITING,
	RANK_JDK,
	RANK_PROGRAM,
};

struct search {
	struct java_wait best;
	enum rank rank;
	bool has_callee;
	uint32_t callee; /* the last Java method that was passed */
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !starts_with(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static enum rank rank_method(const char *name)
{
	static const char *const means[] = { "java.util.concurrent.locks.", "jdk.internal.misc.Unsafe::",
					     "sun.misc.Unsafe::",           "java.lang.Object::wait",
					     "java.lang.Thread::sleep",     NULL };
	static const char *const jdk[] = { "java.", "javax.", "jdk.", "sun.", "com.sun.", NULL };
	if (starts_with_any(name, means))
		return RANK_MEANS_OF_WAITING;
	return starts_with_any(name, jdk) ? RANK_JDK : RANK_PROGRAM;
}

static void consider(struct search *search, const struct profile *profile, uint32_t method, struct profile_frame frame)
{
	enum rank rank = rank_method(profile_method(profile, method));
	if (rank > search->rank) {
		search->best =
			(struct java_wait){ 0, method, frame.file, frame.line, search->has_callee, search->callee };
		search->rank = rank;
	}
	search->has_callee = true;
	search->callee = method;
}

static struct search search_stack(const struct profile *profile, uint32_t stack)
{
	struct search search = { 0 };
	for (; stack && search.rank != RANK_PROGRAM; stack = profile_stack(profile, stack).parent) {
		struct profile_location location = profile_location(profile, profile_stack(profile, stack).location);
		const struct profile_code *code = profile_code(profile, location.code);
		struct profile_frame frame = profile_frame(profile, location.frame);
		/* The compiled wrapper of a native method has no bytecode. */
		if (frame.bytecode_index < 0 && !strstr(profile_string(profile, code->detail), "compile id"))
			continue;
		for (; frame.parent; frame = profile_frame(profile, frame.parent))
			consider(&search, profile, frame.method, frame);
		consider(&search, profile, code->method, frame);
	}
	return search;
}

bool java_wait_find(const struct profile *profile, uint32_t stack, struct java_wait *ret)
{
	struct search search = search_stack(profile, stack);
	if (search.rank == RANK_NONE)
		return false;
	*ret = search.best;
	if (search.rank != RANK_PROGRAM)
		*ret = (struct java_wait){ 0, ret->method, ret->file, ret->line };
	return true;
}

void java_waits_add(struct java_waits *waits, const struct profile *profile, uint32_t stack, uint32_t state,
		    const struct totals *totals)
{
	struct java_wait place;
	if (!java_wait_find(profile, stack, &place))
		return;
	place.state = state;
	uint64_t methods = (uint64_t)place.method << 32 | (place.callee + place.has_callee);
	uint64_t details = (uint64_t)place.line << 32 | state;
	if (!map_get(&waits->place_ids, methods, details)) {
		vec_add(&waits->places, place);
		map_put(&waits->place_ids, methods, details, waits->places.count);
	}
	uint32_t index = (uint32_t)map_get(&waits->place_ids, methods, details) - 1;
	totals_add(totals_table_at(&waits->totals, index, 0, 0), totals);
}

void java_waits_clear(struct java_waits *waits)
{
	vec_free(&waits->places);
	map_clear(&waits->place_ids);
	totals_table_clear(&waits->totals);
}
