/* Names the container or systemd unit that a process is in, from the path of its cgroup alone. So a container is known
 * by its id, as "docker ps" and "crictl ps" abbreviate it, and not by the name that only its engine has. */
#pragma once

#include "common/base.h"

struct container {
	/* "docker", "podman", "containerd", "cri-o", "kubernetes", "lxc", or "container" if the engine is not known;
	 * "unit"; "cgroup" for any other; and "kernel" or "unknown", which have no cgroup. */
	const char *kind;
	char *name;
	char *cgroup; /* its own, which is the process's or one above that */
	char *id;     /* all 64 digits of a container's id, or NULL */
	char *pod;    /* the UID of its Kubernetes pod, or NULL */
};

/* The path is "" if it is not known. */
struct container container_of(const char *cgroup, bool is_kernel_thread);
void container_clear(struct container *container);
