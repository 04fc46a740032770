#include "daemon/service/policy/settings.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <strings.h>
#include <unistd.h>

#include "common/quantity.h"

static int parse_word(const char *text, const char *const *words, size_t count, uint64_t *ret)
{
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*ret = i;
			return 0;
		}
	}
	return -EINVAL;
}

static int parse_kernel(const char *text, uint64_t *ret)
{
	static const char *const words[] = { [KERNEL_TIME] = "time", [KERNEL_NAMES] = "names", [KERNEL_OFF] = "off" };
	return parse_word(text, words, ARRAY_SIZE(words), ret);
}

static int parse_switch(const char *text, uint64_t *ret)
{
	static const char *const words[] = { "auto", "on", "off", "yes", "no", "true", "false", "1", "0" };
	int r = parse_word(text, words, ARRAY_SIZE(words), ret);
	if (r == 0 && *ret != READ_MEMORY_AUTO)
		*ret = *ret % 2 ? READ_MEMORY_ON : READ_MEMORY_OFF;
	return r;
}

static uint64_t ram_bytes(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static int parse_memory(const char *text, uint64_t *ret)
{
	double share;
	if (!strchr(text, '%'))
		return quantity_parse_bytes(text, ret);
	int r = quantity_parse_share(text, &share);
	if (r == 0)
		*ret = (uint64_t)(share * (double)ram_bytes());
	return r;
}

static int parse_group(const char *text, uint64_t *ret)
{
	if (!text[0]) {
		*ret = ANY_GROUP;
		return 0;
	}
	if (quantity_parse_count(text, ret) == 0)
		return *ret < ANY_GROUP ? 0 : -ERANGE;
	const struct group *group = getgrnam(text);
	if (!group)
		return -EINVAL;
	*ret = group->gr_gid;
	return 0;
}

static int parse_lifetime(const char *text, uint64_t *ret)
{
	if (strcasecmp(text, "unlimited") != 0)
		return quantity_parse_ns(text, ret);
	*ret = ENDLESS_NS;
	return 0;
}

static const char *unit_of(const char *text)
{
	return text + strspn(text, "0123456789. \t");
}

static bool is_unit(const char *text, char letter)
{
	const char *unit = unit_of(text);
	return unit[0] == letter && !isalpha((unsigned char)unit[1]);
}

/* "1.500" is ambiguous, since many locales write 1500 that way. */
static const char *find_number_ambiguity(const char *text)
{
	text += strspn(text, " \t");
	size_t whole_digits = strspn(text, "0123456789");
	bool may_be_thousands = whole_digits >= 1 && whole_digits <= 3 && text[0] != '0' && text[whole_digits] == '.' &&
				strspn(text + whole_digits + 1, "0123456789") == 3;
	if (may_be_thousands && !strchr(text, '%'))
		return "the point could mark decimals or thousands. Write a whole number, in a smaller unit if need be";
	return NULL;
}

static const char *find_time_ambiguity(const char *text)
{
	if (!unit_of(text)[0])
		return "it has no unit. Add one, such as s, min, h or d";
	if (is_unit(text, 'M'))
		return "it could be minutes or months. Write \"min\" or \"month\"";
	return find_number_ambiguity(text);
}

/* For "storage-age" even a lower-case "m" is ambiguous, since profiles, unlike trials, may well last for months. */
static const char *find_age_ambiguity(const char *text)
{
	return find_time_ambiguity(is_unit(text, 'm') ? "1M" : text);
}

/* A storage size with no unit is ambiguous, since other programs count quotas in KiB or MiB. The other sizes need no
 * such check: either they are small, or their range refuses a small number. */
static const char *find_storage_ambiguity(const char *text)
{
	return unit_of(text)[0] ? find_number_ambiguity(text) : "it has no unit. Add one, such as B, K, M or G";
}

static const struct setting_kind count = { quantity_parse_count, "a whole number" };
static const struct setting_kind bytes = { quantity_parse_bytes, "a size such as 64K, 512M or 2G",
					   find_number_ambiguity };
static const struct setting_kind storage = { quantity_parse_bytes, "a size such as 512M, 2G or 1T",
					     find_storage_ambiguity };
static const struct setting_kind duration = { quantity_parse_ns, "a time such as 30s, 15min or 1h",
					      find_time_ambiguity };
static const struct setting_kind age = { quantity_parse_ns, "a time such as 12h, 7d, 2w or 1month",
					 find_age_ambiguity };
static const struct setting_kind lifetime = { parse_lifetime, "a time such as 12h, 7d or 1month, or unlimited",
					      find_age_ambiguity };
static const struct setting_kind memory = { parse_memory,
					    "a size such as 512M or 2G, or a share of the RAM such as 25%",
					    find_number_ambiguity };
static const struct setting_kind group = { parse_group, "the name of a group that exists, or a gid" };
static const struct setting_kind kernel = { parse_kernel, "time, names or off" };
static const struct setting_kind on_off = { parse_switch, "on, off or auto" };

#define AT(field) offsetof(struct values, field)
#define ANY INT64_MAX

const struct setting settings[] = {
	{ "kernel", AT(user.trial.kernel), &kernel, KERNEL_TIME, 0, ANY },
	{ "read-memory", AT(user.trial.read_memory), &on_off, READ_MEMORY_AUTO, 0, ANY },
	{ "trial-length", AT(user.trial.trial_ns), &duration, DEFAULT_TRIAL_NS, NS_PER_MS, ANY / 2 },
	{ "keep-trial-length", AT(user.keep_trial_ns), &lifetime, ENDLESS_NS, MIN_KEEP_NS, ENDLESS_NS },
	{ "events", AT(user.events), &count, MAX_EVENTS, 1, MAX_EVENTS },
	{ "frequency", AT(user.trial.frequency_hz), &count, DEFAULT_MAX_FREQUENCY_HZ, 1, 100000 },
	{ "threads", AT(user.trial.threads), &count, DEFAULT_THREADS, 1, INT32_MAX },
	{ "processes", AT(user.trial.processes), &count, DEFAULT_PROCESSES, 1, INT32_MAX },
	{ "mappings", AT(user.trial.mappings), &count, DEFAULT_MAPPINGS, 1, INT32_MAX },
	{ "resolver-memory", AT(user.trial.resolver_bytes), &bytes, DEFAULT_RESOLVER_BYTES, 8 * MIB, ANY / 4 },
	{ "perf-map-entries", AT(user.trial.jit_entries), &count, DEFAULT_JIT_ENTRIES, 1, INT32_MAX },
	{ "name-length", AT(user.trial.name_bytes), &bytes, DEFAULT_NAME_BYTES, 16, MIB },
	{ "stack-bytes", AT(user.trial.stack_bytes), &bytes, MAX_STACK_BYTES, 8, MAX_STACK_BYTES },
	{ "frames", AT(user.trial.frames), &count, MAX_FRAMES, 2, MAX_FRAMES },
	{ "connections-per-user", AT(user.connections), &count, DEFAULT_CONNECTIONS_PER_USER, 1, INT32_MAX },
	{ "requests-per-second", AT(user.requests_per_second), &count, DEFAULT_REQUESTS_PER_SECOND, 1, 1000000 },
	{ "threads-per-user", AT(user.threads), &count, DEFAULT_THREADS_PER_USER, 1, INT32_MAX },
	{ "memory-per-user", AT(user.memory_bytes), &memory, DEFAULT_RAM_DIVISOR_PER_USER, 2 * MIN_TRIAL_BYTES, ANY },
	{ "trials-per-user", AT(user.running_trials), &count, DEFAULT_TRIALS_PER_USER, 0, INT32_MAX },
	{ "storage-per-user", AT(user.storage_bytes), &storage, DEFAULT_STORAGE_BYTES_PER_USER, KIB, ANY },
	{ "stored-trials-per-user", AT(user.stored_trials), &count, DEFAULT_STORED_TRIALS_PER_USER, 1, INT32_MAX },
	{ "storage-age", AT(user.storage_age_ns), &age, DEFAULT_STORAGE_AGE_NS, NS_PER_S, ANY / 2 },
	{ "request-size", AT(machine.request_bytes), &bytes, DEFAULT_REQUEST_BYTES, 256, MIB },
	{ "trials", AT(machine.running_trials), &count, DEFAULT_TRIALS, 1, INT32_MAX },
	{ "memory", AT(machine.memory_bytes), &memory, DEFAULT_RAM_DIVISOR, 2 * MIN_TRIAL_BYTES, ANY },
	{ "samples-per-second", AT(machine.samples_per_second), &count, DEFAULT_SAMPLES_PER_SECOND, 100, INT32_MAX },
	{ "storage", AT(machine.storage_bytes), &storage, DEFAULT_STORAGE_BYTES, 16 * KIB, ANY },
	{ "group", AT(machine.group), &group, ANY_GROUP, 0, ANY },
};

const size_t setting_count = ARRAY_SIZE(settings);

uint64_t setting_default(const struct setting *setting)
{
	return setting->kind == &memory ? ram_bytes() / setting->fallback : setting->fallback;
}
