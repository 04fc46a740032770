#include "daemon/service/trials/stored_profile.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/bounds.h"
#include "common/os/io.h"

static int open_file(int dir_fd, uint64_t id, enum stored_kind kind, int access_mode, struct stored_profile *ret)
{
	struct stat status;
	_cleanup_close_ int fd =
		openat(dir_fd, stored_name(id, kind).text, access_mode | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return negative_errno();

	struct profile_header header;
	bool has_header = io_read_exact_at(fd, &header, sizeof(header), 0) == 0 && header.magic == PROFILE_HEADER_MAGIC;
	if (has_header && lseek(fd, sizeof(header), SEEK_SET) < 0)
		return negative_errno();
	*ret = (struct stored_profile){
		.fd = take_fd(&fd),
		.bytes = (uint64_t)status.st_size - (has_header ? sizeof(header) : 0),
		.stored_unix_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec,
	};
	if (has_header)
		ret->header = header;
	return 0;
}

int stored_profile_open(int dir_fd, uint64_t id, enum stored_kind kind, struct stored_profile *ret)
{
	return open_file(dir_fd, id, kind, O_RDONLY, ret);
}

void stored_profile_close(struct stored_profile *file)
{
	closep(&file->fd);
}

/* A read error gives false, since it does not prove the file torn, and a torn file gets removed. */
static bool has_wrong_checksum(const struct stored_profile *file)
{
	uint8_t buffer[64 * KIB];
	uint64_t checksum = 0;
	for (uint64_t done = 0; done < file->bytes; done += sizeof(buffer)) {
		size_t size = MIN(sizeof(buffer), file->bytes - done);
		if (io_read_exact_at(file->fd, buffer, size, sizeof(file->header) + done) < 0)
			return false;
		checksum = profile_header_checksum(checksum, buffer, size);
	}
	return checksum != file->header.checksum;
}

bool stored_profile_is_torn(const struct stored_profile *file)
{
	if (file->header.is_synced)
		return false;
	if (file->header.magic == PROFILE_HEADER_MAGIC)
		return file->bytes != file->header.profile_bytes || has_wrong_checksum(file);

	/* A file without a header is either from an older release, and begins with Zstandard's magic number, or was
	 * torn: then it is empty, zeroed, or cut off inside the header. */
	uint32_t magic;
	int r = io_read_exact_at(file->fd, &magic, sizeof(magic), 0);
	return r == -ENODATA || (r == 0 && (magic == 0 || magic == PROFILE_HEADER_MAGIC));
}

int stored_profile_sync(int dir_fd, uint64_t id)
{
	_cleanup_(stored_profile_close) struct stored_profile file = STORED_PROFILE_NONE;
	int r = open_file(dir_fd, id, STORED_PROFILE, O_RDWR, &file);
	if (r < 0)
		return r;
	if (fsync(file.fd) < 0)
		return negative_errno();
	if (file.header.magic != PROFILE_HEADER_MAGIC)
		return 0;

	/* The is_synced flag needs no fsync of its own: if it is lost, the next daemon merely verifies the checksum. */
	uint64_t is_synced = true;
	if (pwrite(file.fd, &is_synced, sizeof(is_synced), offsetof(struct profile_header, is_synced)) < 0)
		return negative_errno();
	return 0;
}
