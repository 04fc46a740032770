#include "daemon/resolver/inbox.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "common/os/io.h"
#include "daemon/resolver/merger.h"
#include "daemon/resolver/resolver.h"
#include "daemon/resolver/sandbox.h"
#include "elf/elf_file.h"

#define READ_BYTES (128 * KIB)
#define MAX_RECORD_BYTES (128 * KIB)
#define HEARTBEAT_CPU_US 50000

struct inbox {
	byte_vec bytes;
	int_vec fds;
	/* Exactly one of these is set, as the setup record chooses. */
	struct resolver *resolver;
	struct merger *merger;
	/* The mappings of enum stack_area_fd, once they have come. */
	struct cursor stack_area;
	uint64_t *handled;
	bool is_roll_called;
};

static void send_signal(char signal)
{
	send(RESOLVER_FD_RECORDS, &signal, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void on_cpu_time(int number)
{
	int saved = errno;
	send_signal(SIGNAL_WORKING);
	errno = saved;
}

/* Reading a large file's debug information can take seconds, and the sampler gives up on a silent resolver. ITIMER_PROF
 * counts CPU time, so a busy resolver keeps sending SIGNAL_WORKING, and a stopped or blocked one does not. */
static void start_heartbeat(void)
{
	struct timeval interval = { .tv_usec = HEARTBEAT_CPU_US };
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = on_cpu_time, .sa_flags = SA_RESTART }, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ interval, interval }, NULL);
}

static int set_up(struct inbox *inbox)
{
	struct record_header header;
	_cleanup_free_ struct setup_record *setup = xcalloc(1, sizeof(*setup));
	/* Read no further than the setup record, since this process is still privileged. Descriptors of later records
	 * may arrive with these bytes; they wait in inbox->fds. */
	for (size_t wanted = sizeof(header) + sizeof(*setup); inbox->bytes.count < wanted;) {
		vec_reserve(&inbox->bytes, wanted);
		ssize_t got = io_receive_fds(RESOLVER_FD_RECORDS, inbox->bytes.items + inbox->bytes.count,
					     wanted - inbox->bytes.count, &inbox->fds, 0);
		if (got == 0)
			return -EPIPE;
		if (got < 0)
			return log_failure(-EPIPE, "this program is part of hotasmd, which starts it. Use hotasmctl.");
		inbox->bytes.count += (size_t)got;
	}
	memcpy(&header, inbox->bytes.items, sizeof(header));
	memcpy(setup, inbox->bytes.items + sizeof(header), sizeof(*setup));
	inbox->bytes.count = 0;
	if (header.fd_count > MIN(inbox->fds.count, 1))
		return -EBADMSG;
	_cleanup_close_ int root_fd = header.fd_count ? inbox->fds.items[0] : -1;
	vec_remove(&inbox->fds, 0, header.fd_count);

	start_heartbeat();
	elf_file_survive_truncation();
	if (setup->is_merger)
		inbox->merger = merger_new(setup);
	else
		inbox->resolver = resolver_new(setup);
	int r = sandbox_enter(setup, root_fd);
	if (r < 0)
		return log_failure(r, "cannot enter the sandbox: %s.", strerror(-r));
	return 0;
}

static int send_profile(struct cursor profile)
{
	uint64_t size = profile.left;
	int r = io_write_all(RESOLVER_FD_PROFILE, &size, sizeof(size));
	if (r < 0)
		return r;
	return io_write_all(RESOLVER_FD_PROFILE, profile.at, size);
}

static int map_stack_area(struct inbox *inbox, int *fds, size_t fd_count)
{
	if (fd_count != STACK_AREA_FD_COUNT || inbox->handled)
		return -EBADMSG;
	_cleanup_close_ int samples_fd = fds[STACK_AREA_FD_SAMPLES], handled_fd = fds[STACK_AREA_FD_HANDLED];
	void *samples = mmap(NULL, MAX_QUEUED_STACK_BYTES, PROT_READ, MAP_SHARED, samples_fd, 0);
	void *handled = mmap(NULL, sizeof(*inbox->handled), PROT_READ | PROT_WRITE, MAP_SHARED, handled_fd, 0);
	if (samples == MAP_FAILED || handled == MAP_FAILED)
		return negative_errno();
	inbox->stack_area = cursor_of(samples, MAX_QUEUED_STACK_BYTES);
	inbox->handled = handled;
	return 0;
}

static int handle_shared_sample(struct inbox *inbox, struct cursor body)
{
	struct shared_sample_record place;
	struct cursor area = inbox->stack_area, sample;
	if (!inbox->handled || cursor_read(&body, &place) < 0)
		return -EBADMSG;
	if (cursor_skip(&area, place.offset) < 0 || cursor_take(&area, place.size, &sample) < 0)
		return -EBADMSG;
	struct record_header header = { place.size, RECORD_SAMPLE };
	int r = resolver_handle(inbox->resolver, &header, sample, NULL, NULL);
	__atomic_store_n(inbox->handled, *inbox->handled + 1, __ATOMIC_RELEASE);
	return r;
}

/* Handles the complete records in the buffer, and keeps a partial one for the next read. Returns 1 after the last
 * checkpoint. */
static int handle_records(struct inbox *inbox)
{
	struct cursor input = cursor_of(inbox->bytes.items, inbox->bytes.count), body;
	size_t fds_used = 0;
	int r = 0;
	for (struct record_header header; r == 0 && cursor_peek(input, 0, &header) == 0;) {
		if (header.size > MAX_RECORD_BYTES)
			return -EBADMSG;
		if (cursor_take(&input, sizeof(header) + header.size, &body) < 0)
			break;
		if (header.fd_count > inbox->fds.count - fds_used)
			return -EBADMSG;
		cursor_skip(&body, sizeof(header));
		struct cursor profile = { 0 };
		int *fds = inbox->fds.items + fds_used;
		if (inbox->merger)
			r = merger_handle(inbox->merger, &header, body, fds, &profile);
		else if (header.type == RECORD_STACK_AREA)
			r = map_stack_area(inbox, fds, header.fd_count);
		else if (header.type == RECORD_ROLL_CALL)
			inbox->is_roll_called = true;
		else if (header.type == RECORD_SHARED_SAMPLE)
			r = handle_shared_sample(inbox, body);
		else
			r = resolver_handle(inbox->resolver, &header, body, fds, &profile);
		fds_used += header.fd_count;
		if (profile.left > 0 && send_profile(profile) < 0)
			return -EPIPE;
	}
	vec_remove(&inbox->bytes, 0, inbox->bytes.count - input.left);
	vec_remove(&inbox->fds, 0, fds_used);
	return r;
}

/* Unlike a signal, a plan may not be dropped. So small a write is never split, so no heartbeat lands inside it. */
static void send_plans(struct inbox *inbox)
{
	struct cursor plans = resolver_take_plans(inbox->resolver);
	for (char bytes[1 + sizeof(struct plan_message)] = { SIGNAL_PLAN };
	     cursor_copy(&plans, bytes + 1, sizeof(bytes) - 1) == 0;)
		send(RESOLVER_FD_RECORDS, bytes, sizeof(bytes), MSG_NOSIGNAL);
	if (inbox->is_roll_called)
		send(RESOLVER_FD_RECORDS, &(char){ SIGNAL_CAUGHT_UP }, 1, MSG_NOSIGNAL);
	inbox->is_roll_called = false;
}

static void send_signals(struct inbox *inbox)
{
	send_plans(inbox);
	for (enum resolver_signal signal; (signal = resolver_take_signal(inbox->resolver));)
		send_signal((char)signal);
}

/* An exit takes a millisecond or more, in which the sampler may have no CPU to store the last profile with. So it is
 * the sampler that says when, by closing the socket or by a signal. */
static void await_dismissal(void)
{
	struct pollfd records = { RESOLVER_FD_RECORDS, POLLRDHUP, 0 };
	while (poll(&records, 1, -1) < 0 && errno == EINTR)
		continue;
}

int inbox_run(void)
{
	static struct inbox inbox;
	vec_reserve(&inbox.fds, 1);
	int r = set_up(&inbox);
	for (bool has_work = false; r == 0;) {
		vec_reserve(&inbox.bytes, READ_BYTES);
		ssize_t got = io_receive_fds(RESOLVER_FD_RECORDS, inbox.bytes.items + inbox.bytes.count, READ_BYTES,
					     &inbox.fds, has_work ? MSG_DONTWAIT : 0);
		if (got <= 0 && got != -EAGAIN)
			return EXIT_FAILURE;
		inbox.bytes.count += (size_t)MAX(got, 0);
		r = handle_records(&inbox);
		if (!inbox.resolver)
			continue;
		send_signals(&inbox);
		if (r == 0)
			has_work = resolver_work(inbox.resolver);
	}
	if (r < 0)
		return EXIT_FAILURE;
	await_dismissal();
	return EXIT_SUCCESS;
}
