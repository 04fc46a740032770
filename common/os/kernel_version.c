#include "common/os/kernel_version.h"

#include <sys/utsname.h>

#include "common/cursor.h"

#define DEBIAN_MARK " Debian "

static bool read_part(struct cursor *input, unsigned *ret)
{
	uint64_t number;
	if (cursor_decimal(input, &number) < 0 || number > UINT16_MAX)
		return false;
	*ret = (unsigned)number;
	return true;
}

/* Reads "6.1.38" or "6.1" from the start of the input. */
static struct kernel_version read_version(struct cursor input)
{
	struct kernel_version version = { 0 };
	if (!read_part(&input, &version.major) || !cursor_accept(&input, ".") || !read_part(&input, &version.minor))
		return (struct kernel_version){ 0 };
	if (cursor_accept(&input, "."))
		read_part(&input, &version.patch);
	return version;
}

/* Debian 12's release is always 6.1.0-N, which names an ABI. The version field has the package's version, perhaps after
 * an epoch: "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-4 (2023-08-08)". */
static struct kernel_version read_debian_version(const char *text)
{
	const char *mark = strstr(text, DEBIAN_MARK);
	if (!mark)
		return (struct kernel_version){ 0 };
	struct cursor input = cursor_of_text(mark + strlen(DEBIAN_MARK)), after_epoch = input;
	unsigned epoch;
	bool has_epoch = read_part(&after_epoch, &epoch) && cursor_accept(&after_epoch, ":");
	return read_version(has_epoch ? after_epoch : input);
}

struct kernel_version kernel_version_parse(const char *release, const char *version)
{
	struct kernel_version named = read_version(cursor_of_text(release));
	struct kernel_version packaged = read_debian_version(version);
	/* Under the UNAME26 personality every kernel calls itself 2.6. */
	if (named.major < 3)
		return (struct kernel_version){ 0 };
	return packaged.major == named.major && packaged.minor == named.minor ? packaged : named;
}

struct kernel_version kernel_version_running(void)
{
	struct utsname name;
	return uname(&name) < 0 ? (struct kernel_version){ 0 } : kernel_version_parse(name.release, name.version);
}

bool kernel_version_is_before(struct kernel_version version, unsigned major, unsigned minor, unsigned patch)
{
	if (version.major != major)
		return version.major < major;
	return version.minor != minor ? version.minor < minor : version.patch < patch;
}

/* From 5.19, hardened usercopy makes copy_from_user_nofault() call find_vmap_area(), which spins on a lock that the
 * interrupted code may hold. Commit d319f344561d mends that in 6.4, 6.3.10 and 6.1.36. Ubuntu hides the patch level, so
 * its kernels of these series all count as affected. */
bool kernel_version_can_hang_on_bpf_stacks(struct kernel_version version)
{
	if (version.major == 0)
		return true;
	if (version.major == 6 && version.minor == 1)
		return version.patch < 36;
	return !kernel_version_is_before(version, 5, 19, 0) && kernel_version_is_before(version, 6, 3, 10);
}
