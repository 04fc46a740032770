#include "client/commands/recording/event_pmu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <perfmon/pfmlib_perf_event.h>

#include "common/cursor.h"
#include "common/os/io.h"

#define LIBPFM "libpfm.so.4"

static bool read_entry(int pmu_fd, const char *directory, struct cursor name, char *text, size_t size)
{
	_cleanup_free_ char *path = xasprintf("%s/%.*s", directory, (int)name.left, (const char *)name.at);
	int length = io_read_text(pmu_fd, path, text, size);
	if (length > 0)
		text[strcspn(text, "\n")] = '\0';
	return length > 0;
}

/* Spreads a value over the bits that a format such as "config:0-7,32-35" names. */
static int place_bits(struct cursor format, uint64_t value, Hotasm__EventSpec *event)
{
	uint64_t *field = NULL;
	if (cursor_accept(&format, "config:"))
		field = &event->config;
	else if (cursor_accept(&format, "config1:"))
		field = &event->config1;
	for (uint64_t first, last; field && cursor_decimal(&format, &first) == 0; cursor_accept(&format, ",")) {
		if (!cursor_accept(&format, "-") || cursor_decimal(&format, &last) < 0)
			last = first;
		for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
			*field |= (value & 1) << bit;
	}
	return field && value == 0 ? 0 : -ERANGE;
}

static int apply_term(int pmu_fd, struct cursor term, Hotasm__EventSpec *event)
{
	struct cursor name = term;
	uint64_t value = 1;
	if (cursor_until(&term, '=', &name) == 0) {
		int r = cursor_accept(&term, "0x") ? cursor_hex(&term, &value) : cursor_decimal(&term, &value);
		if (r < 0 || term.left > 0)
			return -EINVAL;
	}
	char format[128] = "config:0-63";
	bool is_config = name.left == strlen("config") && memcmp(name.at, "config", name.left) == 0;
	if (!is_config && !read_entry(pmu_fd, "format", name, format, sizeof(format)))
		return -ENOENT;
	return place_bits(cursor_of_text(format), value, event);
}

int event_pmu_parse_terms(const char *name, const char *devices, Hotasm__EventSpec *ret, struct failure *failure)
{
	struct cursor input = cursor_of_text(name), pmu, terms, term;
	if (cursor_until(&input, '/', &pmu) < 0 || cursor_until(&input, '/', &terms) < 0 || input.left > 0)
		return fail(failure, -EINVAL, "the event \"%s\" is not of the form PMU/TERM=VALUE,.../", name);
	_cleanup_free_ char *path = xasprintf("%s/%.*s", devices, (int)pmu.left, (const char *)pmu.at);
	_cleanup_close_ int pmu_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	long type = pmu_fd < 0 ? -1 : io_read_number(pmu_fd, "type", -1);
	if (type < 0)
		return fail(failure, -ENOENT, "this machine has no PMU for the event \"%s\". Its PMUs are in %s", name,
			    devices);
	ret->type = (uint32_t)type;

	while (cursor_field(&terms, ',', &term)) {
		char alias[256];
		struct cursor meaning = term, part;
		if (read_entry(pmu_fd, "events", term, alias, sizeof(alias)))
			meaning = cursor_of_text(alias);
		while (cursor_field(&meaning, ',', &part))
			if (apply_term(pmu_fd, part, ret) < 0)
				return fail(failure, -EINVAL,
					    "the event \"%s\" has a term that is unknown or out of range: \"%.*s\". "
					    "See %s/format",
					    name, (int)term.left, (const char *)term.at, path);
	}
	return 0;
}

#define from_library(library, function) ((__typeof__(function) *)dlsym(library, #function))

static void suggest_from_libpfm(void *library, struct suggestion *suggestion)
{
	for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		pfm_pmu_info_t about = { .size = sizeof(about) };
		if (from_library(library, pfm_get_pmu_info)(pmu, &about) != PFM_SUCCESS || !about.is_present ||
		    about.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = about.first_event; index >= 0;
		     index = from_library(library, pfm_get_event_next)(index)) {
			pfm_event_info_t event = { .size = sizeof(event) };
			if (from_library(library, pfm_get_event_info)(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
				suggestion_consider(suggestion, event.name);
		}
	}
}

/* libpfm4 is loaded with dlopen() and only here, because relocating its tables would slow every other command by
 * milliseconds. */
static bool find_in_libpfm(const char *name, struct suggestion *suggestion, Hotasm__EventSpec *ret)
{
	void *library = dlopen(LIBPFM, RTLD_LAZY);
	if (!library) {
		log_warning("%s is not installed, so the names of this CPU's own events are not known.", LIBPFM);
		return false;
	}
	if (from_library(library, pfm_initialize)() != PFM_SUCCESS)
		return false;
	struct perf_event_attr attr = { 0 };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	if (from_library(library, pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT,
							     &encoding) != PFM_SUCCESS) {
		suggest_from_libpfm(library, suggestion);
		return false;
	}
	ret->type = attr.type;
	ret->config = attr.config;
	ret->config1 = attr.config1;
	ret->exclude_user |= attr.exclude_user;
	ret->exclude_kernel |= attr.exclude_kernel;
	ret->precise = MAX(ret->precise, (uint32_t)attr.precise_ip);
	return true;
}

/* Sets *ret if the PMU has an event of that name. */
static bool find_in_pmu(const char *name, const char *devices, const char *pmu, Hotasm__EventSpec *ret)
{
	struct failure ignored;
	_cleanup_free_ char *alias_path = xasprintf("%s/%s/events/%s", devices, pmu, name);
	_cleanup_free_ char *terms = xasprintf("%s/%s/", pmu, name);
	return name[0] && access(alias_path, F_OK) == 0 && event_pmu_parse_terms(terms, devices, ret, &ignored) == 0;
}

bool event_pmu_find(const char *name, const char *devices, struct suggestion *suggestion, Hotasm__EventSpec *ret)
{
	/* A hybrid CPU has no PMU named "cpu", but one for each kind of core. They are tried from the fastest kind
	 * to the slowest. Arm's are named for their cores, such as armv8_neoverse_n1. */
	static const char *const core_pmus[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower", "armv[89]_*" };
	for (size_t i = 0; i < ARRAY_SIZE(core_pmus); i++) {
		_cleanup_free_ char *pattern = xasprintf("%s/%s", devices, core_pmus[i]);
		_cleanup_(globfree) glob_t found = { 0 };
		glob(pattern, 0, NULL, &found);
		for (size_t k = found.gl_pathc; k-- > 0;)
			if (find_in_pmu(name, devices, base_name(found.gl_pathv[k]), ret))
				return true;
	}
	return find_in_libpfm(name, suggestion, ret);
}
