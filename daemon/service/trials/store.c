#include "daemon/service/trials/store.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "common/framing.h"
#include "common/os/clock.h"
#include "common/os/io.h"
#include "daemon/messages.h"
#include "daemon/service/trials/syncer.h"

#define METADATA_NAME_FORMAT "%" PRIu64 ".trial"
#define PARTIAL_METADATA_NAME "trial.partial"
#define MAX_METADATA_BYTES (64 * KIB)

struct store {
	int dir_fd, counter_fd;
	uint64_t next_id;
	struct syncer *syncer; /* NULL until store_start_syncing() */
};

typedef char file_name[32];

/* Waits, up to a deadline, for the samplers of a daemon that was killed, which may still be storing their profiles.
 * They have inherited that daemon's flock on the directory, so taking it means that they have exited. */
static void await_samplers(int dir_fd)
{
	enum {
		RETRY_MS = 10
	};
	uint64_t deadline_ns = now_ns() + MAX_SHUTDOWN_WAIT_NS;
	while (flock(dir_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK && now_ns() < deadline_ns)
		poll(NULL, 0, RETRY_MS);
}

int store_open(const char *path, struct store **ret, struct failure *failure)
{
	int r = io_make_directories(path, 0700);
	_cleanup_close_ int dir_fd = r < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_close_ int counter_fd =
		dir_fd < 0 ? -1 : openat(dir_fd, "next-id", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (counter_fd < 0) {
		r = r < 0 ? r : negative_errno();
		return fail(failure, r, "cannot use the state directory %s: %s. Choose another with --state-dir", path,
			    strerror(-r));
	}
	if (flock(counter_fd, LOCK_EX | LOCK_NB) < 0)
		return fail(
			failure, -EBUSY,
			"another hotasmd is using the state directory %s. Stop it, or choose another with --state-dir",
			path);

	await_samplers(dir_fd);
	long next_id = io_read_number(dir_fd, "next-id", 1);
	struct store store = { take_fd(&dir_fd), take_fd(&counter_fd), (uint64_t)MAX(next_id, 1) };
	*ret = xcopy(&store, sizeof(store));
	return 0;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	syncer_free(store->syncer);
	closep(&store->dir_fd);
	closep(&store->counter_fd);
	free(store);
}

int store_fd(const struct store *store)
{
	return store->dir_fd;
}

static int remove_file(const struct store *store, const char *name)
{
	return unlinkat(store->dir_fd, name, 0) < 0 && errno != ENOENT ? negative_errno() : 0;
}

int store_remove_file(const struct store *store, uint64_t id, enum stored_kind kind)
{
	return remove_file(store, stored_name(id, kind).text);
}

static int remove_profile(const struct store *store, uint64_t id)
{
	store_remove_file(store, id, STORED_RANGE);
	store_remove_file(store, id, STORED_REST);
	return store_remove_file(store, id, STORED_PROFILE);
}

/* Ranges are never synced. */
static void remove_range_if_torn(const struct store *store, uint64_t id, enum stored_kind kind)
{
	_cleanup_(stored_profile_close) struct stored_profile range = STORED_PROFILE_NONE;
	if (store_open_file(store, id, kind, &range) == 0 && stored_profile_is_torn(&range))
		store_remove_file(store, id, kind);
}

static int sync_metadata(const struct store *store, uint64_t id)
{
	file_name name;
	snprintf(name, sizeof(name), METADATA_NAME_FORMAT, id);
	_cleanup_close_ int fd = openat(store->dir_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 || fsync(fd) < 0 ? negative_errno() : 0;
}

/* Runs on the syncer's thread, so it may use nothing of the store but its descriptors. -ENOENT is no failure: a
 * trial may have no profile, or have been removed. */
static void sync_trial(void *context, uint64_t id)
{
	const struct store *store = context;
	int r = stored_profile_sync(store->dir_fd, id);
	if (r == 0 || r == -ENOENT)
		r = sync_metadata(store, id);
	if (r == 0 || r == -ENOENT)
		r = fdatasync(store->counter_fd) < 0 ? negative_errno() : 0;
	if (r == 0)
		r = fsync(store->dir_fd) < 0 ? negative_errno() : 0;
	if (r < 0)
		log_warning("cannot sync trial %" PRIu64 ": %s. A power failure may lose it; check the disk.", id,
			    strerror(-r));
}

int store_start_syncing(struct store *store, struct failure *failure)
{
	int r = syncer_new(sync_trial, store, &store->syncer);
	return r < 0 ? fail(failure, r, "cannot start a thread: %s. Raise the daemon's limit on tasks", strerror(-r))
		     : 0;
}

void store_sync(struct store *store, uint64_t id)
{
	if (store->syncer)
		syncer_add(store->syncer, id);
}

uint64_t store_free_bytes(const struct store *store)
{
	struct statvfs status;
	if (fstatvfs(store->dir_fd, &status) < 0 || status.f_blocks == 0)
		return UINT64_MAX;
	return (uint64_t)status.f_bavail * status.f_frsize;
}

/* Lists the ids that have a metadata file, sorted, and those that have a profile. Also removes partial profiles, and
 * moves next_id past every id that it sees. */
static void list_files(struct store *store, u64_vec *with_metadata, u64_vec *with_profile)
{
	_cleanup_(closedirp) DIR *directory = io_open_directory(store->dir_fd, ".");
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		struct cursor name = cursor_of_text(entry->d_name);
		uint64_t id;
		if (cursor_decimal(&name, &id) < 0 || id >= INT64_MAX)
			continue;
		store->next_id = MAX(store->next_id, id + 1);
		if (streq((const char *)name.at, ".trial"))
			vec_add(with_metadata, id);
		else if (streq((const char *)name.at, ".profile"))
			vec_add(with_profile, id);
		else if (streq((const char *)name.at, ".partial"))
			store_remove_partial(store, id);
		else if (streq(entry->d_name, stored_name(id, STORED_RANGE).text))
			remove_range_if_torn(store, id, STORED_RANGE);
		else if (streq(entry->d_name, stored_name(id, STORED_REST).text))
			remove_range_if_torn(store, id, STORED_REST);
	}
	vec_sort(with_metadata, compare_u64);
}

static bool lacks_metadata(const struct store *store, uint64_t id)
{
	file_name name;
	snprintf(name, sizeof(name), METADATA_NAME_FORMAT, id);
	return faccessat(store->dir_fd, name, F_OK, 0) < 0 && errno == ENOENT;
}

static void recover_profile(struct store *store, uint64_t id)
{
	_cleanup_(stored_profile_close) struct stored_profile profile = STORED_PROFILE_NONE;
	if (store_open_profile(store, id, &profile) < 0)
		return;
	if (stored_profile_is_torn(&profile)) {
		log_warning("the profile of trial %" PRIu64
			    " had not reached the disk when the machine went down, and is removed.",
			    id);
		remove_profile(store, id);
	} else if (profile.header.magic && !profile.header.is_synced) {
		store_sync(store, id);
	}
}

static void load_metadata(struct store *store, uint64_t id, store_handler *handler, void *context)
{
	file_name name;
	snprintf(name, sizeof(name), METADATA_NAME_FORMAT, id);
	_cleanup_vec_ byte_vec data = { 0 };
	int r = io_read_file(store->dir_fd, name, MAX_METADATA_BYTES, &data);
	/* After a power failure a file can be empty or filled with zeroes. No valid protobuf message begins with a
	 * zero byte. */
	if (r == 0 && (data.count == 0 || data.items[0] == 0)) {
		log_warning("trial %" PRIu64 " had not reached the disk when the machine went down, and is removed.",
			    id);
		store_remove(store, id);
		return;
	}
	_cleanup_(message_freep) Hotasm__StoredTrial *metadata =
		r == 0 ? hotasm__stored_trial__unpack(NULL, data.count, data.items) : NULL;
	if (metadata && metadata->trial && metadata->trial->id == id)
		handler(context, metadata);
	else
		log_warning("%s in the state directory is damaged, and is left alone. Remove it and its profile.",
			    name);
}

void store_load(struct store *store, store_handler *handler, void *context)
{
	_cleanup_vec_ u64_vec with_metadata = { 0 }, with_profile = { 0 };
	list_files(store, &with_metadata, &with_profile);
	vec_foreach(id, &with_profile) {
		if (lacks_metadata(store, *id))
			remove_profile(store, *id);
		else
			recover_profile(store, *id);
	}
	vec_foreach(id, &with_metadata)
		load_metadata(store, *id, handler, context);
}

/* Overwrites next-id in place and at a fixed width, so that it works on a full disk. */
static int write_counter(const struct store *store, uint64_t next_id)
{
	char text[32];
	int length = snprintf(text, sizeof(text), "%020" PRIu64 "\n", next_id);
	return pwrite(store->counter_fd, text, (size_t)length, 0) == length ? 0 : negative_errno();
}

int store_take_id(struct store *store, uint64_t *ret)
{
	int r = write_counter(store, store->next_id + 1);
	if (r < 0)
		return r;
	*ret = store->next_id++;
	return 0;
}

void store_return_id(struct store *store, uint64_t id)
{
	if (id + 1 == store->next_id && write_counter(store, id) == 0)
		store->next_id = id;
}

int store_save(struct store *store, const Hotasm__StoredTrial *metadata)
{
	size_t size = hotasm__stored_trial__get_packed_size(metadata);
	_cleanup_free_ uint8_t *data = xcalloc(size, 1);
	hotasm__stored_trial__pack(metadata, data);

	file_name name;
	snprintf(name, sizeof(name), METADATA_NAME_FORMAT, metadata->trial->id);
	_cleanup_close_ int fd = openat(store->dir_fd, PARTIAL_METADATA_NAME,
					O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	int r = fd < 0 ? negative_errno() : io_write_all(fd, data, size);
	if (r == 0 && renameat(store->dir_fd, PARTIAL_METADATA_NAME, store->dir_fd, name) < 0)
		r = negative_errno();
	if (r < 0)
		unlinkat(store->dir_fd, PARTIAL_METADATA_NAME, 0);
	return r;
}

void store_remove_partial(struct store *store, uint64_t id)
{
	store_remove_file(store, id, STORED_PARTIAL);
}

int store_remove(struct store *store, uint64_t id)
{
	/* The metadata goes last, so that a profile that cannot be removed still has an owner. */
	store_remove_partial(store, id);
	int r = remove_profile(store, id);
	if (r < 0)
		return r;
	file_name name;
	snprintf(name, sizeof(name), METADATA_NAME_FORMAT, id);
	return remove_file(store, name);
}

int store_open_profile(const struct store *store, uint64_t id, struct stored_profile *ret)
{
	return store_open_file(store, id, STORED_PROFILE, ret);
}

int store_open_file(const struct store *store, uint64_t id, enum stored_kind kind, struct stored_profile *ret)
{
	return stored_profile_open(store->dir_fd, id, kind, ret);
}
