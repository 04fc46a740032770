#include "common/os/credentials.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int credentials_become(uid_t uid, gid_t gid, const uint32_t *groups, size_t group_count)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[2];
	if (syscall(SYS_capget, &header, held) < 0)
		return negative_errno();
	if (prctl(PR_SET_KEEPCAPS, 1) < 0)
		return negative_errno();
	/* The uid changes last, since that clears the effective capabilities that the other two calls need. */
	if (setgroups(group_count, groups) < 0)
		return negative_errno();
	if (setresgid(gid, gid, gid) < 0)
		return negative_errno();
	if (setresuid(uid, uid, uid) < 0)
		return negative_errno();
	if (syscall(SYS_capset, &header, held) < 0)
		return negative_errno();
	return 0;
}

int credentials_set_capabilities(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	uint32_t low = (uint32_t)capabilities, high = (uint32_t)(capabilities >> 32);
	struct __user_cap_data_struct data[2] = { { low, low, 0 }, { high, high, 0 } };
	return syscall(SYS_capset, &header, data) < 0 ? negative_errno() : 0;
}
