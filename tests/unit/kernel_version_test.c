#include "tests/unit/test.h"

#include "common/os/kernel_version.h"

static const struct {
	const char *release, *version;
	struct kernel_version real;
	bool can_hang;
} kernels[] = {
	{ "5.10.0-28-amd64", "#1 SMP Debian 5.10.209-2 (2024-01-31)", { 5, 10, 209 }, false },
	{ "5.14.0-503.14.1.el9_5.x86_64", "#1 SMP PREEMPT_DYNAMIC Fri Nov 15 12:04:32 UTC 2024", { 5, 14, 0 }, false },
	{ "5.15.0-91-generic", "#101-Ubuntu SMP Tue Nov 14 13:30:08 UTC 2023", { 5, 15, 0 }, false },
	{ "5.15.153.1-microsoft-standard-WSL2", "#1 SMP Fri Mar 29 23:14:13 UTC 2024", { 5, 15, 153 }, false },
	{ "5.18.19-200.fc36.x86_64", "#1 SMP PREEMPT_DYNAMIC Sun Aug 21 15:52:59 UTC 2022", { 5, 18, 19 }, false },
	{ "5.19.0-50-generic", "#50-Ubuntu SMP PREEMPT_DYNAMIC Mon Jul 10 18:24:29 UTC 2023", { 5, 19, 0 }, true },
	{ "6.0.12-arch1-1", "#1 SMP PREEMPT_DYNAMIC Thu, 08 Dec 2022 11:03:38 +0000", { 6, 0, 12 }, true },
	{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", { 6, 1, 27 }, true },
	{ "6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)", { 6, 1, 37 }, false },
	{ "6.1.0-0.deb11.13-amd64",
	  "#1 SMP PREEMPT_DYNAMIC Debian 6.1.55-1~bpo11+1 (2023-10-08)",
	  { 6, 1, 55 },
	  false },
	{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)", { 6, 1, 63 }, false },
	{ "6.1.35", "#1 SMP", { 6, 1, 35 }, true },
	{ "6.1.36", "#1 SMP", { 6, 1, 36 }, false },
	{ "6.1.0", "#1 SMP Debian 12.2.40", { 6, 1, 0 }, true },
	{ "6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC Thu Nov 16 10:53:04 UTC 2", { 6, 2, 0 }, true },
	{ "6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3 (2023-06-17T05:58Z)", { 6, 2, 16 }, true },
	{ "6.3.9", "#1 SMP", { 6, 3, 9 }, true },
	{ "6.3.10", "#1 SMP", { 6, 3, 10 }, false },
	{ "6.4-rc7", "#1 SMP", { 6, 4, 0 }, false },
	{ "6.12.43+deb13-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.12.43-1 (2025-08-27)", { 6, 12, 43 }, false },
	{ "7.0.0", "#1 SMP", { 7, 0, 0 }, false },
	{ "2.6.60-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", { 0 }, true },
	{ "4294967302.4.0", "", { 0 }, true },
	{ "", "", { 0 }, true },
};

TEST(uname_gives_the_upstream_version_and_whether_bpf_stacks_can_hang)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		struct kernel_version version = kernel_version_parse(kernels[i].release, kernels[i].version);
		assert_memory_equal(&version, &kernels[i].real, sizeof(version));
		assert_int_equal(kernel_version_can_hang_on_bpf_stacks(version), kernels[i].can_hang);
	}
}

TEST(a_damaged_version_field_never_changes_the_series)
{
	for (int round = 0; round < 5000; round++) {
		size_t i = test_random(ARRAY_SIZE(kernels));
		_cleanup_vec_ byte_vec text = { 0 };
		vec_append(&text, kernels[i].version, strlen(kernels[i].version));
		test_damage(&text);
		vec_add(&text, 0);
		struct kernel_version version = kernel_version_parse(kernels[i].release, (const char *)text.items);
		assert_true(version.major == kernels[i].real.major && version.minor == kernels[i].real.minor);
	}
}
