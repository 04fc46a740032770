/* The way of a sample from the sampler to its resolver: when it goes, and the memory that its stack goes through. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "tests/unit/test.h"

#include "common/os/io.h"
#include "daemon/resolver/runtimes/hotspot/vm.h"
#include "daemon/sampler/drain_schedule.h"
#include "daemon/sampler/resolvers/stack_area.h"

/* A stack area, and the resolver's end of it. */
struct link {
	struct send_queue *queue;
	struct stack_area *area;
	int sockets[2];
	int_vec fds;
	const uint8_t *samples;
	uint64_t *handled;
};

static struct link open_link(void)
{
	struct link link = { send_queue_new(MAX_QUEUED_STACK_BYTES) };
	struct record_header header;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link.sockets), 0);
	assert_int_equal(stack_area_new(link.queue, &link.area), 0);
	assert_int_equal(send_queue_flush(link.queue, link.sockets[0]), sizeof(header));
	assert_int_equal(io_receive_fds(link.sockets[1], &header, sizeof(header), &link.fds, 0), sizeof(header));
	assert_int_equal(header.type, RECORD_STACK_AREA);
	assert_int_equal(link.fds.count, STACK_AREA_FD_COUNT);
	link.samples =
		mmap(NULL, MAX_QUEUED_STACK_BYTES, PROT_READ, MAP_SHARED, link.fds.items[STACK_AREA_FD_SAMPLES], 0);
	link.handled = mmap(NULL, sizeof(*link.handled), PROT_READ | PROT_WRITE, MAP_SHARED,
			    link.fds.items[STACK_AREA_FD_HANDLED], 0);
	assert_true(link.samples != MAP_FAILED && link.handled != MAP_FAILED);
	return link;
}

static void close_link(struct link *link)
{
	munmap((void *)link->samples, MAX_QUEUED_STACK_BYTES);
	munmap(link->handled, sizeof(*link->handled));
	vec_foreach(fd, &link->fds)
		close(*fd);
	vec_free(&link->fds);
	close(link->sockets[0]);
	close(link->sockets[1]);
	stack_area_free(link->area);
	send_queue_free(link->queue);
}

/* A sample's number decides the size and the bytes of its stack. */
static struct cursor stack_of(uint64_t number)
{
	static uint8_t bytes[MAX_STACK_BYTES];
	size_t size = 1 + number * 7919 % sizeof(bytes);
	memset(bytes, (int)(number % 251), size);
	return cursor_of(bytes, size);
}

static int add_sample(struct link *link, uint64_t number)
{
	return stack_area_add(link->area, cursor_of(&number, sizeof(number)), stack_of(number));
}

/* Takes the next sample as a resolver does, and checks that it is intact. */
static void handle_sample(struct link *link)
{
	struct {
		struct record_header header;
		struct shared_sample_record place;
	} record;
	send_queue_flush(link->queue, link->sockets[0]);
	assert_int_equal(recv(link->sockets[1], &record, sizeof(record), MSG_DONTWAIT), sizeof(record));
	assert_int_equal(record.header.type, RECORD_SHARED_SAMPLE);
	uint64_t number = *link->handled;
	struct cursor stack = stack_of(number);
	assert_int_equal(record.place.size, sizeof(number) + stack.left);
	assert_memory_equal(link->samples + record.place.offset, &number, sizeof(number));
	assert_true(memcmp(link->samples + record.place.offset + sizeof(number), stack.at, stack.left) == 0);
	++*link->handled;
}

TEST(a_stack_area_takes_only_the_memory_of_its_backlog)
{
	enum {
		BACKLOG = 40
	};
	struct link link = open_link();
	for (uint64_t number = 0; number < 4000; number++) {
		assert_int_equal(add_sample(&link, number), 0);
		if (number >= BACKLOG)
			handle_sample(&link);
	}
	assert_in_range(stack_area_memory_bytes(link.area), MIB, BACKLOG * MAX_STACK_BYTES + 4 * MIB);
	close_link(&link);
}

TEST(a_full_stack_area_refuses_samples_and_overwrites_none)
{
	struct link link = open_link();
	uint64_t added = 0;
	while (add_sample(&link, added) == 0)
		added++;
	assert_in_range(stack_area_memory_bytes(link.area), MAX_QUEUED_STACK_BYTES * 7 / 8, MAX_QUEUED_STACK_BYTES);
	while (*link.handled < added / 2)
		handle_sample(&link);
	uint64_t at_first = added;
	while (add_sample(&link, added) == 0)
		added++;
	assert_in_range(added - at_first, at_first * 4 / 10, at_first * 6 / 10);
	while (*link.handled < added)
		handle_sample(&link);
	close_link(&link);
}

TEST(a_resolver_can_neither_write_nor_shrink_its_stack_area_and_may_count_anything)
{
	struct link link = open_link();
	int fd = link.fds.items[STACK_AREA_FD_SAMPLES];
	assert_true(mmap(NULL, KIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED);
	assert_int_equal(mprotect((void *)link.samples, KIB, PROT_READ | PROT_WRITE), -1);
	assert_int_equal(write(fd, "x", 1), -1);
	vec_foreach(each, &link.fds)
		assert_int_equal(ftruncate(*each, 0), -1);

	static const uint64_t counts[] = { UINT64_MAX, 0, 1ULL << 63, 7 };
	for (uint64_t number = 0; number < 400; number++) {
		*link.handled = counts[number / 25 % ARRAY_SIZE(counts)];
		assert_int_equal(add_sample(&link, number), 0);
	}
	close_link(&link);
}

/* Drains for a minute in which the tasks do nothing more. Returns the last interval. */
static uint64_t pass_a_calm_minute(struct drain_schedule *schedule, uint64_t *now, struct task_activity activity)
{
	uint64_t interval_ns = 0;
	for (uint64_t end_ns = *now + 60 * NS_PER_S; *now < end_ns; *now += interval_ns) {
		interval_ns = drain_schedule_next(schedule, *now, activity);
		assert_in_range(interval_ns, 10 * NS_PER_MS, MAX(20 * NS_PER_MS, (*now - schedule->begin_ns) / 40));
	}
	return interval_ns;
}

TEST(drains_get_rarer_with_calm_and_a_birth_a_job_or_new_code_brings_them_back)
{
	uint64_t now = 1000 * NS_PER_S;
	struct drain_schedule schedule;
	struct task_activity activity = { .expects_jobs = true };
	drain_schedule_init(&schedule, now);
	assert_int_equal(pass_a_calm_minute(&schedule, &now, activity), 300 * NS_PER_MS);
	activity.births++;
	assert_int_equal(drain_schedule_next(&schedule, now, activity), 80 * NS_PER_MS);

	assert_int_equal(pass_a_calm_minute(&schedule, &now, activity), 300 * NS_PER_MS);
	activity.job_changes++;
	assert_int_equal(drain_schedule_next(&schedule, now, activity), 20 * NS_PER_MS);
	assert_int_equal(drain_schedule_next(&schedule, now += 2 * NS_PER_S, activity), 20 * NS_PER_MS);

	assert_int_equal(pass_a_calm_minute(&schedule, &now, activity), 300 * NS_PER_MS);
	drain_schedule_hurry(&schedule, now);
	assert_int_equal(drain_schedule_next(&schedule, now, activity), 10 * NS_PER_MS);
	assert_int_equal(drain_schedule_next(&schedule, now + NS_PER_S, activity), 80 * NS_PER_MS);
}

TEST(a_drain_for_jobs_holds_back_only_few_records_and_only_until_the_usual_tick)
{
	struct drain_schedule schedule;
	struct task_activity activity = { .expects_jobs = true };
	uint64_t now = NS_PER_S;
	drain_schedule_init(&schedule, now);
	now += 10 * NS_PER_S;
	for (unsigned drain = 0; drain < 8; drain++) {
		activity.job_changes++;
		drain_schedule_next(&schedule, now += 20 * NS_PER_MS, activity);
		assert_int_equal(drain_schedule_may_hold_back(&schedule, now), drain % 4 != 0);
	}
	assert_false(drain_schedule_may_hold_back(&schedule, now += 20 * NS_PER_MS));
	activity.samples += 1000;
	drain_schedule_next(&schedule, now += 20 * NS_PER_MS, activity);
	assert_false(drain_schedule_may_hold_back(&schedule, now));
	drain_schedule_hurry(&schedule, now);
	assert_false(drain_schedule_may_hold_back(&schedule, now + 10 * NS_PER_MS));
}

TEST(a_batch_outlasts_a_lone_sweep_but_neither_two_nor_a_gc_epoch)
{
	struct vm vm = { .epoch = 7, .attached_ns = 10 * NS_PER_S };
	vm.layout.symbols[VM_SWEEP_COUNT] = 0x1000;
	assert_int_equal(vm_kept_from_ns(&vm, 8, 20 * NS_PER_S), 11 * NS_PER_S);
	assert_int_equal(vm_kept_from_ns(&vm, 9, 20 * NS_PER_S), 20 * NS_PER_S);
	vm.epoch_changed_ns = 20 * NS_PER_S - 300 * NS_PER_MS;
	assert_int_equal(vm_kept_from_ns(&vm, 8, 20 * NS_PER_S), 20 * NS_PER_S);

	vm.epoch_changed_ns = 0;
	vm.layout.symbols[VM_SWEEP_COUNT] = 0;
	vm.layout.symbols[VM_GC_EPOCH] = 0x1000;
	assert_int_equal(vm_kept_from_ns(&vm, 8, 20 * NS_PER_S), 20 * NS_PER_S);
}

/* The counters of a JVM, in this process's own memory. */
struct sweeper {
	uint64_t begun, ended, collections;
};

static void poll_after_collection(struct vm *vm, volatile struct sweeper *sweeper)
{
	sweeper->collections++;
	vm_poll(vm, UINT64_MAX);
}

TEST(a_collection_casts_doubt_on_new_code_only_if_it_may_have_met_a_sweep)
{
	volatile struct sweeper sweeper = { 7, 7 };
	_cleanup_close_ int memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	_cleanup_free_ struct read_cache *read_cache = xcalloc(1, sizeof(*read_cache));
	struct resolver_context context = { .read_cache = read_cache };
	struct process process = { .context = &context, .memory_fd = memory_fd };
	struct vm vm = { .process = &process, .collected_heap = (uintptr_t)&sweeper, .layout.major_version = 17 };
	vm.layout.gc.total_collections = (struct vm_field){ offsetof(struct sweeper, collections), sizeof(uint64_t) };
	vm.layout.symbols[VM_SWEEP_COUNT] = (uintptr_t)&sweeper.begun;
	vm.layout.symbols[VM_ENDED_SWEEPS] = (uintptr_t)&sweeper.ended;
	vm_poll(&vm, UINT64_MAX);
	uint64_t idle_ns = vm.swept_ns;
	poll_after_collection(&vm, &sweeper);
	assert_true(idle_ns > 0 && vm.collected_ns > 0 && vm.collected_in_sweep_ns == 0);

	/* The poll that finds a sweep's beginning, those during it, and the one that finds its end. */
	sweeper.begun++;
	for (int poll = 0; poll < 3; poll++) {
		sweeper.ended += poll == 2;
		poll_after_collection(&vm, &sweeper);
		assert_int_equal(vm.collected_in_sweep_ns, vm.collected_ns);
		assert_int_equal(vm.kept_from_ns, idle_ns);
	}
	poll_after_collection(&vm, &sweeper);
	assert_true(vm.collected_in_sweep_ns < vm.collected_ns);

	vm.layout.major_version = 11;
	sweeper.ended = ++sweeper.begun;
	for (int poll = 0; poll < 2; poll++)
		poll_after_collection(&vm, &sweeper);
	assert_int_equal(vm.collected_in_sweep_ns, vm.collected_ns);
}
