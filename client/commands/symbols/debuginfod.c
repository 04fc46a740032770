#include "client/commands/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <signal.h>
#ifdef WITH_SANITIZERS
#include <sanitizer/lsan_interface.h>
#endif

#include "common/log.h"
#include "common/os/clock.h"
#include "common/quantity.h"

#define LIBRARY "libdebuginfod.so.1"
#define DEFAULT_FETCH_SECONDS 30 /* for all files together, unless DEBUGINFOD_MAXTIME is set */
#define DEFAULT_STALL_SECONDS "10"
#define DEFAULT_FILE_BYTES (2 * GIB)
#define MAX_FETCH_SECONDS (24ULL * 3600)

struct debuginfod {
	debuginfod_client *client; /* NULL until the first fetch */
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo;
	__typeof__(debuginfod_end) *end;
	uint64_t max_seconds, max_bytes, spent_ns;
	int last_error; /* the one that was last warned about */
	bool has_given_up;
};

/* The fetch that is under way. It is global because a signal handler reaches it. */
static struct {
	const char *name;
	uint64_t max_bytes, next_progress_ns;
	bool is_too_large, has_shown_progress;
	volatile sig_atomic_t is_interrupted;
} transfer;

bool debuginfod_is_configured(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	return urls && urls[strspn(urls, " ")];
}

/* To libdebuginfod, 0 means no limit. */
static uint64_t read_limit(const char *variable, uint64_t fallback, uint64_t most)
{
	const char *text = getenv(variable);
	uint64_t value;
	if (!text || quantity_parse_count(text, &value) < 0)
		return fallback;
	return value == 0 ? most : MIN(value, most);
}

struct debuginfod *debuginfod_new(void)
{
	struct debuginfod *servers = xcalloc(1, sizeof(*servers));
	servers->max_seconds = read_limit("DEBUGINFOD_MAXTIME", DEFAULT_FETCH_SECONDS, MAX_FETCH_SECONDS);
	servers->max_bytes = read_limit("DEBUGINFOD_MAXSIZE", DEFAULT_FILE_BYTES, INT64_MAX);
	servers->has_given_up = !debuginfod_is_configured();
	return servers;
}

void debuginfod_free(struct debuginfod *servers)
{
	if (servers && servers->client)
		servers->end(servers->client);
	free(servers);
}

/* `total` is not positive while the size is unknown. A result other than 0 cancels the fetch. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	/* The library checks only the size that a server announces. */
	transfer.is_too_large = done > 0 && (uint64_t)done > transfer.max_bytes;
	if (isatty(STDERR_FILENO) && now_ns() >= transfer.next_progress_ns) {
		fprintf(stderr, "\r\033[KFetching symbols for %s", transfer.name);
		if (total > 0)
			fprintf(stderr, ": %.1f of %.1f MiB", (double)done / MIB, (double)total / MIB);
		fputs(" (Ctrl-C skips)", stderr);
		transfer.has_shown_progress = true;
		transfer.next_progress_ns = now_ns() + 100 * NS_PER_MS;
	}
	return transfer.is_too_large || transfer.is_interrupted;
}

static void on_interrupt(int number)
{
	transfer.is_interrupted = true;
}

#define find_function(library, name) ((__typeof__(name) *)dlsym(library, #name))

static int load(struct debuginfod *servers)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	if (!library)
		return -ELIBACC;
	__auto_type begin = find_function(library, debuginfod_begin);
	__auto_type set_progress = find_function(library, debuginfod_set_progressfn);
	servers->find_debuginfo = find_function(library, debuginfod_find_debuginfo);
	servers->end = find_function(library, debuginfod_end);
	if (!begin || !set_progress || !servers->find_debuginfo || !servers->end)
		return -ELIBACC;
	servers->client = begin();
	if (!servers->client)
		return -ELIBACC;
	set_progress(servers->client, on_progress);
	return 0;
}

/* The library takes its limits only from the environment. It would start its clock again for each retry. */
static void set_limits(const struct debuginfod *servers)
{
	_cleanup_free_ char *seconds = xasprintf("%llu", servers->max_seconds - servers->spent_ns / NS_PER_S);
	_cleanup_free_ char *bytes = xasprintf("%" PRIu64, servers->max_bytes);
	setenv("DEBUGINFOD_MAXTIME", seconds, true);
	setenv("DEBUGINFOD_MAXSIZE", bytes, true);
	setenv("DEBUGINFOD_TIMEOUT", DEFAULT_STALL_SECONDS, false);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
}

static int call_library(const struct debuginfod *servers, const char *build_id)
{
#ifdef WITH_SANITIZERS /* version 0.188 calls dprintf() with a descriptor of -1, for which glibc leaks a buffer */
	__lsan_disable();
#endif
	int fd = servers->find_debuginfo(servers->client, (const unsigned char *)build_id, 0, NULL);
#ifdef WITH_SANITIZERS
	__lsan_enable();
#endif
	return fd;
}

static int find(struct debuginfod *servers, const char *build_id, const char *name)
{
	if (servers->spent_ns / NS_PER_S >= servers->max_seconds)
		return -ETIME;
	set_limits(servers);
	uint64_t start_ns = now_ns();
	transfer = (__typeof__(transfer)){ name, servers->max_bytes, start_ns + 200 * NS_PER_MS };
	struct sigaction old_action;
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = on_interrupt, .sa_flags = SA_RESTART }, &old_action);
	int fd = call_library(servers, build_id);
	sigaction(SIGINT, &old_action, NULL);
	servers->spent_ns += now_ns() - start_ns;
	if (transfer.has_shown_progress)
		fputs("\r\033[K", stderr);
	if (fd < 0 && transfer.is_interrupted)
		return -EINTR;
	return fd < 0 && transfer.is_too_large ? -EFBIG : fd;
}

static void warn(const struct debuginfod *servers, int error, const char *name)
{
	if (error == -ELIBACC)
		log_warning("DEBUGINFOD_URLS is not used, because " LIBRARY " cannot be loaded. Install it "
			    "(libdebuginfod1 on Debian), or unset the variable.");
	else if (error == -EINTR)
		log_warning("debuginfod: interrupted while fetching the symbols of %s. No more are fetched.", name);
	else if (error == -ETIME)
		log_warning("debuginfod: the server was too slow with the symbols of %s, so no more are fetched. Raise "
			    "DEBUGINFOD_MAXTIME (%" PRIu64
			    " s in all) and DEBUGINFOD_TIMEOUT (%s s of silence), or unset DEBUGINFOD_URLS.",
			    name, servers->max_seconds, getenv("DEBUGINFOD_TIMEOUT"));
	else if (error == -EFBIG)
		log_warning("debuginfod: the symbols of %s are larger than %" PRIu64
			    " bytes. Raise DEBUGINFOD_MAXSIZE to fetch them.",
			    name, servers->max_bytes);
	else if (error != servers->last_error)
		log_warning("debuginfod: cannot fetch the symbols of %s: %s. Check DEBUGINFOD_URLS, or unset it.", name,
			    strerror(-error));
}

int debuginfod_fetch(struct debuginfod *servers, const char *build_id, const char *name)
{
	/* A profile is untrusted, and its build id becomes part of a URL and of a path in the cache. */
	if (servers->has_given_up || !build_id[0] || build_id[strspn(build_id, "0123456789abcdef")])
		return -ENOENT;
	int r = servers->client ? 0 : load(servers);
	if (r == 0)
		r = find(servers, build_id, name);
	if (r >= 0 || r == -ENOENT)
		return r;
	warn(servers, r, name);
	servers->last_error = r;
	/* After other errors it goes on, since one of several servers may be down while another has the next file. */
	servers->has_given_up = r == -ELIBACC || r == -EINTR || r == -ETIME;
	return r;
}
