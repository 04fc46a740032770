#include "client/commands/recording/event_names.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "client/commands/recording/event_pmu.h"
#include "common/suggest.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	{ "cycles", HARDWARE(CPU_CYCLES) },
	{ "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
};

bool event_names_next(struct cursor *list, struct cursor *ret)
{
	size_t length = 0;
	for (bool is_in_terms = false; length < list->left && (is_in_terms || list->at[length] != ','); length++)
		is_in_terms ^= list->at[length] == '/';
	if (list->left == 0 || cursor_take(list, length, ret) < 0)
		return false;
	cursor_accept(list, ",");
	cursor_trim(ret);
	return true;
}

static bool is_named(const char *name, struct suggestion *suggestion)
{
	suggestion_consider(suggestion, name);
	return strcasecmp(name, suggestion->typed) == 0;
}

static bool find_cache_event(struct suggestion *suggestion, Hotasm__EventSpec *ret)
{
	/* The indexes in these tables are the values of perf_hw_cache_id, perf_hw_cache_op_id and
	 * perf_hw_cache_op_result_id. */
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
	static const char *const counts[][2] = { { "loads", "load-misses" },
						 { "stores", "store-misses" },
						 { "prefetches", "prefetch-misses" } };
	for (uint64_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (uint64_t count = 0; count < 2 * ARRAY_SIZE(counts); count++) {
			char name[48];
			snprintf(name, sizeof(name), "%s-%s", caches[cache], counts[count / 2][count % 2]);
			if (is_named(name, suggestion)) {
				ret->type = PERF_TYPE_HW_CACHE;
				ret->config = cache | count / 2 << 8 | count % 2 << 16;
				return true;
			}
		}
	}
	return false;
}

static bool find_generic_event(struct suggestion *suggestion, Hotasm__EventSpec *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (is_named(generic_events[i].name, suggestion)) {
			ret->type = generic_events[i].type;
			ret->config = generic_events[i].config;
			return true;
		}
	}
	struct cursor raw = cursor_of_text(suggestion->typed);
	if (cursor_accept(&raw, "r") && cursor_hex(&raw, &ret->config) == 0 && raw.left == 0) {
		ret->type = PERF_TYPE_RAW;
		return true;
	}
	return find_cache_event(suggestion, ret);
}

/* Cuts perf's modifiers off the end of a name, and applies them. */
static void take_modifiers(char *name, Hotasm__EventSpec *ret)
{
	char *slash = strrchr(name, '/'), *separator = slash ? slash : strrchr(name, ':');
	char *modifiers = separator ? separator + 1 + (separator[1] == ':') : NULL;
	if (!modifiers || modifiers[strspn(modifiers, "ukhpPH")] != '\0')
		return;
	bool has_level = strpbrk(modifiers, "ukh");
	ret->exclude_user = has_level && !strchr(modifiers, 'u');
	ret->exclude_kernel = has_level && !strchr(modifiers, 'k');
	for (const char *c = modifiers; *c; c++)
		ret->precise += *c == 'p';
	separator[slash ? 1 : 0] = '\0';
}

int event_names_parse(const char *full_name, const char *devices, Hotasm__EventSpec *ret, struct failure *failure)
{
	_cleanup_free_ char *name = xstrdup(full_name);
	take_modifiers(name, ret);
	if (strchr(name, '/'))
		return event_pmu_parse_terms(name, devices, ret, failure);

	struct suggestion suggestion = { .typed = name };
	ret->is_wall = is_named("wall", &suggestion);
	if (ret->is_wall || find_generic_event(&suggestion, ret) || event_pmu_find(name, devices, &suggestion, ret))
		return 0;
	_cleanup_free_ char *hint = suggestion_text(&suggestion);
	return fail(failure, -ENOENT,
		    "unknown event \"%s\". %sCommon events are cycles, instructions, branch-misses, cache-misses, "
		    "cpu-clock and page-faults",
		    full_name, hint);
}
