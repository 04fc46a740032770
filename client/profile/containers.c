#include "client/profile/containers.h"

#include <limits.h>

#include "common/cursor.h"

#define ID_DIGITS 64
#define SHORT_ID_DIGITS 12
#define POD_UID_BYTES 36
#define STATIC_POD_UID_BYTES 32
#define HEX_DIGITS "0123456789abcdef"

/* What an engine puts before a container's id: with systemd's cgroup driver in the same component of the path, and
 * with the cgroupfs driver in the one above. A monitor, such as "libpod-conmon-ID.scope", is not in its container. */
static const struct {
	const char *prefix, *kind;
} engines[] = {
	{ "/docker-", "docker" },      { "/docker/", "docker" },
	{ ":docker:", "docker" },      { "/libpod-", "podman" },
	{ "/nerdctl-", "containerd" }, { "/cri-containerd-", "containerd" },
	{ "/default/", "containerd" }, { ":cri-containerd:", "containerd" },
	{ "/k8s.io/", "containerd" },  { "/crio-", "cri-o" },
	{ "/", "container" },
};

/* The UID in "podUID", where systemd's driver has "_" for each "-"; or NULL. */
static char *find_pod(const char *path)
{
	const char *at = strstr(path, "kubepods");
	while (at && (at = strstr(at, "pod"))) {
		at += strlen("pod");
		size_t length = strspn(at, HEX_DIGITS "-_");
		if (length != POD_UID_BYTES && length != STATIC_POD_UID_BYTES)
			continue;
		char *uid = xstrndup(at, length);
		for (char *dash = uid; (dash = strchr(dash, '_'));)
			*dash = '-';
		return uid;
	}
	return NULL;
}

static bool match_container(const char *path, struct container *ret)
{
	const char *last = base_name(path);
	if (starts_with(last, "lxc.payload.")) {
		*ret = (struct container){ "lxc", xstrdup(last + strlen("lxc.payload.")), xstrdup(path) };
		return true;
	}
	size_t length = strlen(path) - (ends_with(path, ".scope") ? strlen(".scope") : 0);
	if (length <= ID_DIGITS || strspn(path + length - ID_DIGITS, HEX_DIGITS) != ID_DIGITS)
		return false;
	_cleanup_free_ char *before = xstrndup(path, length - ID_DIGITS);
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		if (!ends_with(before, engines[i].prefix))
			continue;
		char *pod = find_pod(before);
		*ret = (struct container){ pod ? "kubernetes" : engines[i].kind,
					   xstrndup(path + strlen(before), SHORT_ID_DIGITS), xstrdup(path),
					   xstrndup(path + strlen(before), ID_DIGITS), pod };
		return true;
	}
	return false;
}

static bool is_unit(const char *name)
{
	static const char *const suffixes[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(name, suffixes[i]))
			return true;
	return false;
}

/* What lies below a unit is that unit's own business, unless it is a user's service manager. `found` is the unit that
 * the path is below, if any. */
static bool match_unit(const char *path, const struct container *found, struct container *ret)
{
	const char *name = base_name(path), *manager = found->cgroup ? base_name(found->cgroup) : NULL;
	if (!is_unit(name))
		return false;
	if (!manager) {
		*ret = (struct container){ "unit", xstrdup(name), xstrdup(path) };
		return true;
	}
	uint64_t uid;
	struct cursor rest = cursor_of_text(manager);
	if (!cursor_accept(&rest, "user@") || cursor_decimal(&rest, &uid) < 0)
		return false;
	*ret = (struct container){ "unit", xasprintf("%s (user %" PRIu64 ")", name, uid), xstrdup(path) };
	return true;
}

/* Goes down the path, so that of containers inside each other the innermost is found. */
struct container container_of(const char *cgroup, bool is_kernel_thread)
{
	if (is_kernel_thread)
		return (struct container){ "kernel", xstrdup("[kernel threads]"), xstrdup("") };
	if (cgroup[0] != '/' || strnlen(cgroup, PATH_MAX) == PATH_MAX)
		return (struct container){ "unknown", xstrdup("[unknown]"), xstrdup("") };
	struct container found = { 0 }, inner;
	for (const char *end = cgroup; *end;) {
		end = strchrnul(end + 1, '/');
		_cleanup_free_ char *path = xstrndup(cgroup, (size_t)(end - cgroup));
		if (match_container(path, &inner) || match_unit(path, &found, &inner)) {
			container_clear(&found);
			found = inner;
		}
	}
	return found.kind ? found : (struct container){ "cgroup", xstrdup(cgroup), xstrdup(cgroup) };
}

void container_clear(struct container *container)
{
	free(container->name);
	free(container->cgroup);
	free(container->id);
	free(container->pod);
}
