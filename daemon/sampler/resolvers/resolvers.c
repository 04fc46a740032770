#include "daemon/sampler/resolvers/resolvers.h"

#include <signal.h>
#include <sys/socket.h>

#include "common/os/clock.h"
#include "common/os/pidfd.h"
#include "daemon/boundaries.h"
#include "daemon/sampler/resolvers/profile_sink.h"

/* Up to this many resolvers stay alive with no process left, for a build that enters the same sandboxes again and
 * again. */
#define MAX_IDLE_RESOLVERS 8
/* Of one resolver in one turn of the loop, so that no flood of plans keeps the sampler from its rings. */
#define SIGNAL_READ_BYTES 1024

struct member {
	struct resolver_process *process;
	struct profile_sink part; /* takes its profiles when there is a merger */
};

struct resolvers {
	const struct trial_spec *spec;
	struct setup_record setup;
	VEC(struct member) members;      /* the first resolver, then the others and the merger, by age */
	struct resolver_process *merger; /* NULL until there are two resolvers */
	struct profile_sink store;
	uint64_t begin_ns; /* 0 until the trial has begun */
	boundary_vec boundaries;
	size_t mark_count;
	uint64_t parts_numbered;
	bool is_merge_pending; /* `request` is to go to the merger once every part is in */
	struct checkpoint_record request;
};

static int add_member(struct resolvers *resolvers, struct resolver_process **ret)
{
	int r = resolver_process_new(resolvers->spec, ret);
	if (r == 0)
		vec_add(&resolvers->members, { *ret, PROFILE_SINK_IN_MEMORY(resolvers->spec->limits.profile_bytes) });
	return r;
}

static void remove_member(struct resolvers *resolvers, size_t index)
{
	struct member *member = &resolvers->members.items[index];
	profile_sink_discard(&member->part);
	resolver_process_free(member->process);
	vec_remove(&resolvers->members, index, 1);
}

int resolvers_new(const struct trial_spec *spec, struct resolvers **ret)
{
	struct resolvers *resolvers = xcalloc(1, sizeof(*resolvers));
	resolvers->spec = spec;
	resolvers->store = PROFILE_SINK(SAMPLER_FD_STORE, spec->id, spec->limits.profile_bytes);
	struct resolver_process *first;
	int r = add_member(resolvers, &first);
	if (r < 0) {
		free(resolvers);
		return r;
	}
	vec_at(&resolvers->boundaries, 0);
	*ret = resolvers;
	return 0;
}

void resolvers_kill(struct resolvers *resolvers)
{
	vec_foreach(member, &resolvers->members)
		pidfd_kill(member->process->pidfd, SIGKILL);
}

void resolvers_discard_partial(struct resolvers *resolvers)
{
	profile_sink_discard(&resolvers->store);
}

void resolvers_free(struct resolvers *resolvers)
{
	if (!resolvers)
		return;
	while (resolvers->members.count > 0)
		remove_member(resolvers, resolvers->members.count - 1);
	vec_free(&resolvers->members);
	vec_free(&resolvers->boundaries);
	free(resolvers);
}

void resolvers_configure(struct resolvers *resolvers, const struct setup_record *setup)
{
	resolvers->setup = *setup;
}

struct resolver_process *resolvers_first(const struct resolvers *resolvers)
{
	return resolvers->members.items[0].process;
}

bool resolvers_serves(const struct resolver_process *resolver, const struct process_identity *process)
{
	return resolver->uid == process->uid && resolver->root_device == process->root_device &&
	       resolver->root_inode == process->root_inode && resolver->privileges == process->privileges;
}

/* Tells a new member of the boundary that held at a time of the trial, and of the later ones. */
static void send_boundaries_since(const struct resolvers *resolvers, struct resolver_process *resolver,
				  uint64_t time_ns)
{
	struct boundary_range range = boundaries_since(&resolvers->boundaries, time_ns);
	for (size_t i = 0; i < range.count; i++) {
		struct boundary_record boundary = range.items[i];
		boundary.is_first = i == 0;
		send_queue_add_record(resolver->queue, RECORD_BOUNDARY, &boundary);
	}
}

/* The caller may read every part, so the merger runs with the caller's ids. */
static int start_merger(struct resolvers *resolvers)
{
	int r = add_member(resolvers, &resolvers->merger);
	if (r < 0)
		return r;
	resolvers->setup.target = resolvers->spec->caller;
	resolvers->setup.is_merger = true;
	send_boundaries_since(resolvers, resolvers->merger, 0);
	return resolver_process_set_up(resolvers->merger, &resolvers->setup, -1);
}

static int assign(struct resolvers *resolvers, struct resolver_process *resolver,
		  const struct process_identity *process)
{
	struct identity *ids = &resolvers->setup.target;
	*ids = resolvers->spec->caller;
	if (process->uid != ids->uid) {
		ids->uid = process->uid;
		ids->gid = process->gid;
		ids->group_count = (uint32_t)MIN(process->groups->count, MAX_GROUPS);
		for (uint32_t i = 0; i < ids->group_count; i++)
			ids->groups[i] = process->groups->items[i];
	}
	resolvers->setup.is_merger = false;
	int r = resolver_process_set_up(resolver, &resolvers->setup, process->root_fd);
	if (r < 0)
		return r;

	resolver->uid = process->uid;
	resolver->root_device = process->root_device;
	resolver->root_inode = process->root_inode;
	resolver->privileges = process->privileges;
	resolver->part_number = resolvers->parts_numbered++;
	if (resolvers->begin_ns)
		send_queue_add_record(resolver->queue, RECORD_BEGIN, &(struct begin_record){ resolvers->begin_ns });
	send_boundaries_since(resolvers, resolver, UINT64_MAX);
	return 0;
}

static int start_another(struct resolvers *resolvers, struct resolver_process **ret)
{
	if (!resolvers->merger) {
		int r = start_merger(resolvers);
		if (r < 0)
			return r;
	}
	return add_member(resolvers, ret);
}

/* Whether a member takes samples, unlike the merger and those that have been asked for their last profile. */
static bool is_serving(const struct resolvers *resolvers, const struct resolver_process *resolver)
{
	return resolver->is_set_up && resolver != resolvers->merger && !resolver->is_finishing;
}

int resolvers_find(struct resolvers *resolvers, const struct process_identity *process, struct resolver_process **ret,
		   struct failure *failure)
{
	vec_foreach(member, &resolvers->members) {
		if (is_serving(resolvers, member->process) && resolvers_serves(member->process, process)) {
			*ret = member->process;
			return 0;
		}
	}
	if (resolvers->members.count > MAX_RESOLVERS)
		return fail(failure, -E2BIG, "its processes have more than %d users and root directories at once",
			    MAX_RESOLVERS);

	struct resolver_process *resolver = resolvers_first(resolvers);
	int r = 0;
	if (resolver->is_set_up)
		r = start_another(resolvers, &resolver);
	if (r == 0)
		r = assign(resolvers, resolver, process);
	if (r < 0)
		return fail(failure, r, "a resolver could not be started (%s)", strerror(-r));
	*ret = resolver;
	return 0;
}

void resolvers_begin(struct resolvers *resolvers, uint64_t time_ns)
{
	resolvers->begin_ns = time_ns;
	vec_foreach(member, &resolvers->members)
		if (is_serving(resolvers, member->process))
			send_queue_add_record(member->process->queue, RECORD_BEGIN, &(struct begin_record){ time_ns });
}

void resolvers_add_boundary(struct resolvers *resolvers, const struct boundary_record *boundary)
{
	vec_add(&resolvers->boundaries, *boundary);
	resolvers->mark_count += boundary->is_mark;
	vec_foreach(member, &resolvers->members)
		if (is_serving(resolvers, member->process) || member->process == resolvers->merger)
			send_queue_add_record(member->process->queue, RECORD_BOUNDARY, boundary);
}

void resolvers_cut(struct resolvers *resolvers, const struct cut_record *cut)
{
	vec_foreach(member, &resolvers->members)
		if (is_serving(resolvers, member->process) || member->process == resolvers->merger)
			send_queue_add_record(member->process->queue, RECORD_CUT, cut);
	boundaries_drop_before(&resolvers->boundaries, cut->keep_from_ns);
	boundaries_undo(&resolvers->boundaries, cut->undone_ns);
	resolvers->mark_count = 0;
	vec_foreach(boundary, &resolvers->boundaries)
		resolvers->mark_count += boundary->is_mark;
}

size_t resolvers_mark_count(const struct resolvers *resolvers)
{
	return resolvers->mark_count;
}

uint64_t resolvers_without_pauses(const struct resolvers *resolvers, uint64_t time_ns)
{
	uint64_t trial_ns = time_ns - MIN(time_ns, resolvers->begin_ns);
	const struct boundary_record *holding = boundaries_since(&resolvers->boundaries, trial_ns).items;
	return time_ns - MIN(boundary_paused_ns(holding, trial_ns), trial_ns);
}

void resolvers_request_profile(struct resolvers *resolvers, const struct checkpoint_record *record,
			       enum stored_kind kind, struct profile_header header)
{
	resolvers->store.kind = kind;
	resolvers->store.header = header;
	resolvers->request = *record;
	resolvers->is_merge_pending = resolvers->merger != NULL;
	struct checkpoint_record part = *record;
	part.is_part = resolvers->merger != NULL;
	vec_foreach(member, &resolvers->members)
		if (is_serving(resolvers, member->process))
			resolver_process_request_profile(member->process, &part);
}

bool resolvers_is_profile_pending(const struct resolvers *resolvers)
{
	const struct resolver_process *writer = resolvers->merger ? resolvers->merger : resolvers_first(resolvers);
	return resolvers->is_merge_pending || writer->profiles_requested > 0 ||
	       resolvers_first(resolvers)->profiles_requested > 0;
}

static void merge_if_complete(struct resolvers *resolvers)
{
	if (!resolvers->is_merge_pending)
		return;
	vec_foreach(member, &resolvers->members)
		if (member->process->profiles_requested > 0)
			return;
	resolvers->is_merge_pending = false;
	resolver_process_request_profile(resolvers->merger, &resolvers->request);
}

/* Asks the oldest idle resolvers for their last profile, which the merger then keeps. */
static void retire_idle(struct resolvers *resolvers)
{
	size_t idle_count = 0;
	for (size_t i = resolvers->members.count; i-- > 1;) {
		struct resolver_process *resolver = resolvers->members.items[i].process;
		if (!is_serving(resolvers, resolver) || resolver->references > 0)
			continue;
		if (++idle_count <= MAX_IDLE_RESOLVERS)
			continue;
		uint64_t now = now_ns(), running_ns = resolvers_without_pauses(resolvers, now);
		struct checkpoint_record last = { .elapsed_ns = running_ns - MIN(running_ns, resolvers->begin_ns),
						  .time_ns = now - MIN(now, resolvers->begin_ns),
						  .since_ns = resolvers->boundaries.items->time_ns,
						  .is_last = true,
						  .is_part = true };
		resolver_process_request_profile(resolver, &last);
	}
}

bool resolvers_send(struct resolvers *resolvers, bool holds_back, pollfd_vec *fds)
{
	retire_idle(resolvers);
	merge_if_complete(resolvers);
	bool has_sent = false;
	vec_foreach(member, &resolvers->members) {
		struct resolver_process *resolver = member->process;
		has_sent |= !holds_back && resolver_process_flush(resolver);
		bool has_more = !holds_back && resolver->is_set_up && send_queue_queued_bytes(resolver->queue) > 0;
		vec_add(fds, { resolver->records_fd, has_more ? POLLIN | POLLOUT : POLLIN, 0 });
		vec_add(fds, { resolver->profile_fd, POLLIN, 0 });
	}
	return has_sent;
}

static void read_signals(struct resolver_process *resolver, struct resolver_news *news, plan_handler *handler,
			 void *context)
{
	char bytes[SIGNAL_READ_BYTES];
	ssize_t count = recv(resolver->records_fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	if (count == 0 || (count < 0 && errno != EAGAIN))
		closep(&resolver->records_fd);
	struct cursor input = cursor_of(bytes, (size_t)MAX(count, 0));
	for (int signal; (signal = signal_reader_next(&resolver->signals, &input)) >= 0;) {
		news->is_alive = true;
		if (signal == SIGNAL_NEW_CODE)
			news->has_new_code = true;
		else if (signal == SIGNAL_MAPPING_LIMIT)
			news->limit = "it passed the limit \"mappings\"";
		else if (signal == SIGNAL_MEMORY_LIMIT)
			news->limit = "it reached the limit \"resolver-memory\"";
		else if (signal == SIGNAL_PLAN)
			handler(context, resolver, &resolver->signals.message);
		else if (signal == SIGNAL_CAUGHT_UP)
			resolver->is_roll_called = false;
	}
}

static struct profile_sink *choose_sink(struct resolvers *resolvers, struct member *member)
{
	if (!resolvers->merger || member->process == resolvers->merger)
		return &resolvers->store;
	/* The first resolver may have been halfway through writing a profile to the store when the merger was started.
	 * The rest of that profile must go there too. The merger is asked for nothing until it is in. */
	bool is_halfway = resolvers->store.size_received > 0 && resolvers->merger->profiles_requested == 0;
	return member->process == resolvers_first(resolvers) && is_halfway ? &resolvers->store : &member->part;
}

static int pass_to_merger(struct resolvers *resolvers, struct member *member)
{
	int fd = profile_sink_take(&member->part);
	struct part_record record = { member->process->part_number };
	if (member->process->is_finishing)
		record.ended_ns = MAX(now_ns(), resolvers->begin_ns + 1) - resolvers->begin_ns;
	return send_queue_add(resolvers->merger->queue, RECORD_PART, &record, sizeof(record), cursor_of(NULL, 0), &fd,
			      1);
}

static enum trial_end describe_sink_error(struct resolver_process *resolver, int error, struct failure *detail)
{
	if (error == -EPIPE)
		return resolver_process_reap(resolver, detail);
	if (error == -EFBIG)
		return fail(detail, END_LIMIT,
			    "its profile outgrew the limit \"storage-per-user\", or its user's share of \"storage\"");
	return fail(detail, END_INTERRUPTED,
		    "its profile could not be stored (%s). Make room in the daemon's state directory",
		    strerror(-error));
}

static void read_profile(struct resolvers *resolvers, struct member *member, struct resolver_news *news)
{
	struct resolver_process *resolver = member->process;
	struct profile_sink *sink = choose_sink(resolvers, member);
	int r = profile_sink_read(sink, resolver->profile_fd);
	news->is_alive = true;
	if (r < 0)
		news->end = describe_sink_error(resolver, r, &news->detail);
	if (r <= 0)
		return;

	if (resolver->profiles_requested == 0) {
		news->end = fail(&news->detail, END_INTERRUPTED, "its resolver sent a profile that nobody asked for");
		return;
	}
	resolver->profiles_requested--;
	if (resolver->is_finishing && resolver->profiles_requested == 0)
		closep(&resolver->profile_fd);
	if (sink == &resolvers->store) {
		news->has_stored = true;
		return;
	}
	/* Let one that has finished exit now, so that its memory is free when the merger starts to work. */
	if (resolver->profile_fd < 0)
		closep(&resolver->records_fd);
	/* The first resolver may have been asked before there was a merger. Its answer has now become a part, so the
	 * merger must be asked for the whole. */
	if (resolver == resolvers_first(resolvers))
		resolvers->is_merge_pending = true;
	if (pass_to_merger(resolvers, member) < 0)
		news->end = fail(&news->detail, END_INTERRUPTED, "the process that merges its profiles did not answer");
}

struct resolver_news resolvers_receive(struct resolvers *resolvers, const struct pollfd *fds, plan_handler *handler,
				       void *context)
{
	struct resolver_news news = { .end = END_RUNNING };
	for (size_t i = resolvers->members.count; i-- > 0 && news.end == END_RUNNING;) {
		struct member *member = &resolvers->members.items[i];
		struct resolver_process *resolver = member->process;
		if (fds[2 * i].revents & ~POLLOUT)
			read_signals(resolver, &news, handler, context);
		if (fds[2 * i + 1].revents)
			read_profile(resolvers, member, &news);
		bool has_retired = resolver->profile_fd < 0 && !resolvers->request.is_last;
		if (has_retired)
			remove_member(resolvers, i);
	}
	return news;
}

uint64_t resolvers_stored_bytes(const struct resolvers *resolvers)
{
	return resolvers->store.stored_bytes;
}

uint64_t resolvers_memory_bytes(const struct resolvers *resolvers)
{
	uint64_t total = 0;
	vec_foreach(member, &resolvers->members)
		total += resolver_process_memory_bytes(member->process) + member->part.received;
	return total;
}
