/* The names of containers and units, from the paths that systemd and each engine give their cgroups. */
#include "tests/unit/test.h"

#include "client/profile/containers.h"

#define SHORT_ID "3f2a9c01b7de"
#define ID SHORT_ID "0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define OTHER_ID "aaaaaaaaaaaa0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define POD "2c48913c-b29f-11e7-9350-020968147796"
#define POD_SLICE "kubepods-burstable-pod2c48913c_b29f_11e7_9350_020968147796.slice"
#define USER "/user.slice/user-1000.slice"

TEST(a_cgroup_is_named_after_its_container_or_unit)
{
	static const struct {
		const char *cgroup, *below, *kind, *name, *pod;
	} cases[] = {
		{ "/system.slice/cron.service", "", "unit", "cron.service" },
		{ "/system.slice/systemd-udevd.service", "/udev", "unit", "systemd-udevd.service" },
		{ "/init.scope", "", "unit", "init.scope" },
		{ USER "/session-3.scope", "", "unit", "session-3.scope" },
		{ USER "/user@1000.service/app.slice/sync.service", "", "unit", "sync.service (user 1000)" },
		{ "/machine.slice/systemd-nspawn@a.service", "/payload/system.slice/cron.service", "unit",
		  "systemd-nspawn@a.service" },
		{ "/system.slice/docker-" ID ".scope", "", "docker", SHORT_ID },
		{ "/system.slice/docker-" ID ".scope", "/system.slice/cron.service", "docker", SHORT_ID },
		{ "/docker/" ID, "", "docker", SHORT_ID },
		{ "/machine.slice/libpod-" ID ".scope", "/container", "podman", SHORT_ID },
		{ USER "/user@1000.service/user.slice/libpod-" ID ".scope", "", "podman", SHORT_ID },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "", "unit", "libpod-conmon-" ID ".scope" },
		{ "/system.slice/nerdctl-" ID ".scope", "", "containerd", SHORT_ID },
		{ "/kubepods/burstable/pod" POD "/" ID, "", "kubernetes", SHORT_ID, POD },
		{ "/kubepods.slice/" POD_SLICE "/cri-containerd-" ID ".scope", "", "kubernetes", SHORT_ID, POD },
		{ "/kubepods.slice/" POD_SLICE "/crio-" ID ".scope", "/container", "kubernetes", SHORT_ID, POD },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, "", "kubernetes", SHORT_ID,
		  POD },
		{ "/docker/" OTHER_ID "/kubepods/pod" POD "/" ID, "", "kubernetes", SHORT_ID, POD },
		{ "/ecs/task/" ID, "", "container", SHORT_ID },
		{ "/lxc.payload.web", "/system.slice/cron.service", "lxc", "web" },
		{ "/docker/" SHORT_ID, "", "cgroup", "/docker/" SHORT_ID },
		{ "/batch/job 7", "", "cgroup", "/batch/job 7" },
		{ "/", "", "cgroup", "/" },
		{ "", "", "unknown", "[unknown]" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *path = xasprintf("%s%s", cases[i].cgroup, cases[i].below);
		_cleanup_(container_clear) struct container container = container_of(path, false);
		assert_string_equal(container.cgroup, cases[i].cgroup);
		assert_string_equal(container.kind, cases[i].kind);
		assert_string_equal(container.name, cases[i].name);
		assert_string_equal(container.pod ?: "", cases[i].pod ?: "");
		assert_string_equal(container.id ?: "", streq(cases[i].name, SHORT_ID) ? ID : "");
	}
}

TEST(the_cgroup_of_any_container_begins_the_path_and_names_it_alike)
{
	static const char *const parts[] = { "/", "/",      (ID),       POD,     "pod",  "kubepods",     "docker",
					     "-", ".scope", ".service", "user@", "1000", "lxc.payload.", ":" };
	for (int round = 0; round < 5000; round++) {
		char path[1024] = "/";
		for (uint64_t count = test_random(12); count > 0; count--)
			copy_text(path + strlen(path), sizeof(path) - strlen(path),
				  parts[test_random(ARRAY_SIZE(parts))]);
		_cleanup_(container_clear) struct container found = container_of(path, false);
		assert_true(starts_with(path, found.cgroup));
		_cleanup_(container_clear) struct container again = container_of(found.cgroup, false);
		assert_string_equal(again.name, found.name);
	}
}
