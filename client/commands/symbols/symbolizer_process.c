#include "client/commands/symbols/symbolizer_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "client/profile/code_tables.h"
#include "common/os/clock.h"
#include "common/os/install.h"
#include "common/os/io.h"

#define MAX_ANSWER_WAIT_NS (120 * NS_PER_S) /* for one file; a browser's DWARF takes seconds */

static int start(struct symbolizer_process *process)
{
	_cleanup_free_ char *path = install_find("hotasm-resolver", "libexec/hotasm", PKGLIBEXECDIR);
	if (!path)
		return -ENOENT;
	_cleanup_close_ int program_fd = open(path, O_PATH | O_CLOEXEC);
	int requests[2], answers[2];
	if (program_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, requests) < 0)
		return negative_errno();
	process->requests_fd = requests[0];
	_cleanup_close_ int their_requests_fd = requests[1];
	if (pipe2(answers, O_CLOEXEC) < 0)
		return negative_errno();
	process->answers_fd = answers[0];
	_cleanup_close_ int their_answers_fd = answers[1];
	char *argv[] = { "hotasm-resolver", SYMBOLIZER_FLAG, NULL };
	pid_t pid = spawn(program_fd, argv, (int[]){ their_requests_fd, their_answers_fd }, 2, &process->pidfd);
	return pid < 0 ? pid : 0;
}

void symbolizer_process_stop(struct symbolizer_process *process)
{
	if (process->pidfd >= 0)
		spawn_reap(process->pidfd);
	closep(&process->pidfd);
	closep(&process->requests_fd);
	closep(&process->answers_fd);
}

static int ensure_started(struct symbolizer_process *process)
{
	if (process->cannot_start)
		return -ECHILD;
	int r = process->pidfd < 0 ? start(process) : 0;
	if (r == 0)
		return 0;
	log_warning(
		"no symbols are added, because hotasm-resolver, which reads them, does not start: %s. Install all of "
		"hotasm.",
		strerror(-r));
	process->cannot_start = true;
	return -ECHILD;
}

static int read_until(int fd, void *buffer, size_t size, uint64_t deadline_ns)
{
	for (size_t done = 0; done < size;) {
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms(deadline_ns))) <= 0)
			return -ETIME;
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, (uint8_t *)buffer + done, size - done));
		if (got <= 0)
			return -EPIPE;
		done += (size_t)got;
	}
	return 0;
}

static int read_answer(int fd, size_t max_bytes, byte_vec *answer)
{
	uint64_t size = 0, deadline_ns = now_ns() + MAX_ANSWER_WAIT_NS;
	int r = read_until(fd, &size, sizeof(size), deadline_ns);
	if (r < 0)
		return r;
	if (size > max_bytes)
		return -EBADMSG;
	vec_reserve(answer, size);
	answer->count = size;
	return read_until(fd, answer->items, size, deadline_ns);
}

static int ask(struct symbolizer_process *process, uint8_t request, const int *fds, size_t fd_count, size_t max_bytes,
	       byte_vec *answer)
{
	int r = ensure_started(process);
	if (r < 0)
		return r;
	ssize_t sent = io_send_fds(process->requests_fd, &request, sizeof(request), fds, fd_count,
				   MSG_NOSIGNAL | MSG_DONTWAIT);
	r = sent < 0 ? (int)sent : read_answer(process->answers_fd, max_bytes, answer);
	if (r < 0)
		symbolizer_process_stop(process);
	return r;
}

static bool is_hex_text(const char text[SYMBOLIZER_ID_BYTES])
{
	return memchr(text, '\0', SYMBOLIZER_ID_BYTES) && text[strspn(text, "0123456789abcdef")] == '\0';
}

int symbolizer_process_identify(struct symbolizer_process *process, int fd, struct symbol_file_identity *ret)
{
	struct symbol_file_identity identity;
	_cleanup_vec_ byte_vec answer = { 0 };
	int r = ask(process, SYMBOLIZER_IDENTIFY, &fd, 1, sizeof(identity), &answer);
	if (r < 0)
		return r;
	if (cursor_peek(cursor_of(answer.items, answer.count), 0, &identity) < 0)
		return -ENOEXEC;
	if (!is_hex_text(identity.build_id) || !is_hex_text(identity.supplement_build_id))
		return -EBADMSG;
	*ret = identity;
	return 0;
}

int symbolizer_process_name(struct symbolizer_process *process, const struct profile *profile, int fd,
			    int supplement_fd, struct profile **ret)
{
	_cleanup_vec_ byte_vec tables = { 0 }, answer = { 0 };
	code_tables_pack(profile, &tables);
	_cleanup_close_ int tables_fd = memfd_create("hotasm-tables", MFD_CLOEXEC);
	if (tables_fd < 0)
		return negative_errno();
	int r = io_write_all(tables_fd, tables.items, tables.count);
	if (r < 0)
		return r;
	lseek(tables_fd, 0, SEEK_SET);
	r = ask(process, SYMBOLIZER_NAME, (int[]){ tables_fd, fd, supplement_fd }, supplement_fd < 0 ? 2 : 3,
		MAX_PROFILE_BYTES, &answer);
	return r < 0 ? r : code_tables_parse(profile, cursor_of(answer.items, answer.count), ret);
}
