#include "daemon/sampler/resolvers/resolver_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/os/io.h"

#define PROFILE_PIPE_BYTES MIB /* the most that the kernel allows anyone by default */

static int start(struct resolver_process *resolver, uint64_t trial_id)
{
	int sockets[2], ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return negative_errno();
	resolver->records_fd = sockets[0];
	_cleanup_close_ int their_socket = sockets[1];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return negative_errno();
	resolver->profile_fd = ends[0];
	_cleanup_close_ int their_end = ends[1];
	io_set_nonblocking(resolver->profile_fd);
	/* The usual 64 KiB work too, but wake both processes for each such piece of a profile. */
	fcntl(resolver->profile_fd, F_SETPIPE_SZ, (int)PROFILE_PIPE_BYTES);

	char id[32];
	snprintf(id, sizeof(id), "%" PRIu64, trial_id);
	char *argv[] = { "hotasm-resolver", id, NULL };
	int fds[] = { their_socket, their_end };
	resolver->pid = spawn(SAMPLER_FD_RESOLVER_PROGRAM, argv, fds, ARRAY_SIZE(fds), &resolver->pidfd);
	if (resolver->pid < 0)
		return resolver->pid;
	resolver->statm_fd = proc_open_statm(resolver->pid);
	return 0;
}

int resolver_process_new(const struct trial_spec *spec, struct resolver_process **ret)
{
	struct resolver_process *resolver = xcalloc(1, sizeof(*resolver));
	resolver->pidfd = resolver->records_fd = resolver->profile_fd = resolver->statm_fd = -1;
	resolver->queue = send_queue_new(spec->stack_bytes ? MAX_QUEUED_STACK_BYTES : MAX_QUEUED_SAMPLE_BYTES);
	int r = start(resolver, spec->id);
	if (r < 0) {
		resolver_process_free(resolver);
		return r;
	}
	*ret = resolver;
	return 0;
}

void resolver_process_free(struct resolver_process *resolver)
{
	if (!resolver)
		return;
	stack_area_free(resolver->stack_area);
	send_queue_free(resolver->queue);
	if (resolver->pidfd >= 0)
		spawn_reap(resolver->pidfd);
	closep(&resolver->pidfd);
	closep(&resolver->records_fd);
	closep(&resolver->profile_fd);
	closep(&resolver->statm_fd);
	map_clear(&resolver->kernel_name_numbers);
	free(resolver);
}

int resolver_process_set_up(struct resolver_process *resolver, const struct setup_record *setup, int root_fd)
{
	struct record_header header = { sizeof(*setup), RECORD_SETUP, root_fd >= 0 };
	_cleanup_vec_ byte_vec bytes = { 0 };
	vec_append(&bytes, &header, sizeof(header));
	vec_append(&bytes, setup, sizeof(*setup));
	/* The socket is still empty, so it takes the whole record. */
	ssize_t sent = io_send_fds(resolver->records_fd, bytes.items, bytes.count, &root_fd, header.fd_count, 0);
	if (sent < 0)
		return (int)sent;
	resolver->is_set_up = true;
	/* "ulimit -f" or "ulimit -v" may leave no room for an area. Stacks then take the way of all other records. */
	if (setup->has_stacks && !setup->is_merger)
		stack_area_new(resolver->queue, &resolver->stack_area);
	return 0;
}

int resolver_process_add_sample(struct resolver_process *resolver, struct cursor record, struct cursor stack)
{
	if (resolver->stack_area && stack.left > 0)
		return stack_area_add(resolver->stack_area, record, stack);
	return send_queue_add(resolver->queue, RECORD_SAMPLE, record.at, record.left, stack, NULL, 0);
}

bool resolver_process_flush(struct resolver_process *resolver)
{
	if (!resolver->is_set_up || resolver->records_fd < 0)
		return false;
	return send_queue_flush(resolver->queue, resolver->records_fd) > 0;
}

void resolver_process_request_profile(struct resolver_process *resolver, const struct checkpoint_record *record)
{
	send_queue_add_record(resolver->queue, RECORD_CHECKPOINT, record);
	resolver->profiles_requested++;
	resolver->is_finishing = record->is_last;
}

void resolver_process_call_roll(struct resolver_process *resolver)
{
	if (resolver->is_roll_called)
		return;
	int r = send_queue_add(resolver->queue, RECORD_ROLL_CALL, NULL, 0, cursor_of(NULL, 0), NULL, 0);
	resolver->is_roll_called = r == 0;
}

uint64_t resolver_process_kernel_name(struct resolver_process *resolver, uint32_t symbol, struct cursor name)
{
	uint64_t number = map_get(&resolver->kernel_name_numbers, symbol, 0);
	if (number)
		return number;
	struct kernel_name_record record = { resolver->kernel_name_numbers.count + 1 };
	_cleanup_free_ char *text = cursor_dup(name);
	if (send_queue_add(resolver->queue, RECORD_KERNEL_NAME, &record, sizeof(record),
			   cursor_of(text, strlen(text) + 1), NULL, 0) < 0)
		return 0;
	map_put(&resolver->kernel_name_numbers, symbol, 0, record.number);
	return record.number;
}

uint64_t resolver_process_memory_bytes(const struct resolver_process *resolver)
{
	uint64_t area_bytes = resolver->stack_area ? stack_area_memory_bytes(resolver->stack_area) : 0;
	return proc_read_memory(resolver->statm_fd).anonymous_bytes + area_bytes;
}

enum trial_end resolver_process_reap(struct resolver_process *resolver, struct failure *detail)
{
	/* spawn_reap() kills the child, so first give it the time to exit with a status of its own. */
	struct pollfd exit = { resolver->pidfd, POLLIN, 0 };
	poll(&exit, 1, MAX_RESOLVER_SILENCE_NS / NS_PER_MS);
	int status = spawn_reap(resolver->pidfd);
	closep(&resolver->pidfd);
	if (status == EXIT_NO_MEMORY)
		return fail(detail, END_LIMIT, "it passed the limit \"resolver-memory\"");
	if (status < 0)
		return fail(detail, END_INTERRUPTED, "its resolver died (%s)", strsignal(-status));
	return fail(detail, END_INTERRUPTED, "its resolver failed with status %d", status);
}
