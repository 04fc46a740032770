/* The "stop" and "report" commands, which get a profile from the daemon or a file and pass it to output.c. */

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>

#include "client/commands/commands.h"
#include "client/commands/daemon_connection.h"
#include "client/commands/output.h"
#include "client/profile/code_tables.h"
#include "common/os/io.h"
#include "common/quantity.h"
#include "common/trial_names.h"

/* By default glibc gives large blocks back at once, and each step of a report would fault its memory in anew. Huge
 * pages would save more faults, but in a virtual machine the first use of one can take milliseconds. */
static void keep_freed_memory(void)
{
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TRIM_THRESHOLD, 32 * MIB);
}

/* Delivers a profile that may have been recorded with command lines, although the user now wants none. */
static int deliver(const struct options *options, byte_vec *file, const char *origin)
{
	if (options->omits_command_lines && (options->wants_report || options->save_path)) {
		struct failure failure;
		_cleanup_(profile_freep) struct profile *profile = NULL;
		if (profile_parse(cursor_of(file->items, file->count), &profile, &failure) < 0)
			return log_failure(EXIT_FAILURE, "cannot read %s: %s.", origin, failure.message);
		profile_omit_command_lines(profile);
		file->count = 0;
		code_tables_make_file(profile, profile, file);
	}
	return output_deliver(options, file, origin);
}

int command_stop(struct options *options)
{
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	_cleanup_message_ Hotasm__Reply *reply = NULL;
	_cleanup_vec_ byte_vec file = { 0 };
	bool wants_profile = options->wants_report || options->save_path;
	keep_freed_memory();
	if (daemon_connection_open(&connection, options, false) < 0)
		return daemon_connection_log_failure(&connection);
	if (daemon_connection_ask(&connection, HOTASM__REQUEST__BODY_STOP, options->arguments.items[0], &reply,
				  wants_profile ? &file : NULL) < 0)
		return daemon_connection_log_failure(&connection);

	const Hotasm__Trial *trial = reply->trials[0];
	int status = deliver(options, &file, "the profile");
	if (status != 0 || (!wants_profile && isatty(STDERR_FILENO)))
		log_info("trial %" PRIu64 " has ended (%s) with %" PRIu64
			 " samples. See them with \"hotasmctl report %" PRIu64 "\".",
			 trial->id, end_name(trial->end), trial->samples, trial->id);
	return status;
}

/* Whether an argument names a file and not a trial. A path or "-" is a file, and a number is a trial's id. Any other
 * word is a file if one exists, except for a directory or an executable that is no profile: a trial is often named
 * after its program. */
static bool is_file(const char *name)
{
	uint64_t id;
	struct stat status;
	char start[8] = "";
	if (strchr(name, '/') || streq(name, "-"))
		return true;
	if (quantity_parse_count(name, &id) == 0)
		return false;
	if (stat(name, &status) < 0 || S_ISDIR(status.st_mode))
		return false;
	if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
		return true;
	if (io_read_text(AT_FDCWD, name, start, sizeof(start)) <= 0)
		return false;
	return starts_with(start, "hotasm");
}

static int read_file(const char *path, byte_vec *file)
{
	if (streq(path, "-"))
		return profile_file_read(STDIN_FILENO, file);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return fd < 0 ? negative_errno() : profile_file_read(fd, file);
}

int command_load(const struct options *options, const char *name, byte_vec *file)
{
	if (name && is_file(name)) {
		int r = read_file(name, file);
		if (r == -EFBIG)
			return log_failure(EXIT_FAILURE,
					   "cannot read %s: it is larger than a profile can be, 1 GiB. Check the path.",
					   name);
		return r < 0 ? log_failure(EXIT_FAILURE, "cannot read %s: %s. Check the path.", name, strerror(-r)) : 0;
	}
	_cleanup_(daemon_connection_close) struct daemon_connection connection = DAEMON_CONNECTION_CLOSED;
	int r = daemon_connection_open(&connection, options, false);
	if (r >= 0)
		r = daemon_connection_ask(&connection, HOTASM__REQUEST__BODY_FETCH, name, NULL, file);
	if (r >= 0)
		return 0;
	if (name && strchr(name, '.'))
		log_error("there is no such file as %s, so it was taken for the name of a trial.", name);
	return daemon_connection_log_failure(&connection);
}

int command_report(struct options *options)
{
	const char *name = options->arguments.items[0];
	_cleanup_vec_ byte_vec file = { 0 };
	options->wants_report = true;
	keep_freed_memory();
	int status = command_load(options, name, &file);
	return status ? status : deliver(options, &file, name ? name : "the profile");
}
