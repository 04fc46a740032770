/* Records the callers of a goroutine whose thread is sampled on Go's system stack. They are on the goroutine's own
 * stack, which the sample's copy does not hold, and which will have changed by the time that the resolver could read
 * it.
 *
 * The structs are g, gobuf and m, of Go's src/runtime/runtime2.go. They are recognized by their pointers to each other,
 * so another program's sample costs one small read at most. The resolver checks the result against the frames that it
 * has unwound. */
#pragma once

#include "bpf/records.h"

#define LOWEST_USER_ADDRESS 65536
/* Where m.curg is, since Go 1.25 took a word out of gobuf. Before, it is a word further on. */
#define M_CURG_OFFSET 184
/* How many frames of the system stack are followed in search of the goroutine's. */
#define MAX_SYSTEM_FRAMES 8

struct g {
	__u64 stack_low, stack_high, guards[2], panic, defer, m;
	struct {
		__u64 sp, pc, g, context;
	} sched;
	/* sched's link register and frame pointer, and syscallsp: the first three words, or before Go 1.25 the last. */
	__u64 rest[4];
};

/* The m of each thread, by tid. C code may use the register that leads to it, so it is remembered. */
struct known_m {
	__u64 tid, m;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, STACK_END_SLOTS);
	__type(key, __u32);
	__type(value, struct known_m);
} known_ms SEC(".maps");

static __always_inline int read_g(__u64 address, struct g *ret)
{
	if (address % 8 || address < LOWEST_USER_ADDRESS || address >= HIGHEST_USER_ADDRESS)
		return -1;
	return bpf_probe_read_user(ret, sizeof(*ret), (void *)address) == 0 && ret->sched.g == address ? 0 : -1;
}

static __always_inline __u64 find_m(const kernel_registers *registers, __u32 tid, struct g *scratch)
{
	__u32 slot = tid % STACK_END_SLOTS;
	struct known_m *known = bpf_map_lookup_elem(&known_ms, &slot);
	if (!known)
		return 0;
	if (read_g(regs_goroutine(registers), scratch) == 0)
		*known = (struct known_m){ tid, scratch->m };
	return known->tid == tid ? known->m : 0;
}

static __always_inline int is_on_stack(const struct g *g, __u64 address)
{
	return address >= g->stack_low && address < g->stack_high;
}

/* The goroutine's innermost frame pointer. A call of the vDSO saves none in the g, but leaves it within reach. */
static __always_inline __u64 find_frame_pointer(const kernel_registers *registers, const struct g *g, int is_old)
{
	__u64 saved_fp = is_old ? g->rest[2] : g->rest[1], syscall_sp = is_old ? g->rest[3] : g->rest[2];
	__u64 fp = regs_fp(registers);
	for (int i = 0; i < MAX_SYSTEM_FRAMES && fp != 0 && syscall_sp == 0; i++) {
		if (is_on_stack(g, fp))
			return fp;
		bpf_probe_read_user(&fp, sizeof(fp), (void *)fp);
	}
	return saved_fp;
}

/* Leaves chain->length 0 unless the thread is away from a goroutine's stack. */
static __always_inline void goroutine_read_chain(const kernel_registers *registers, __u32 tid, struct bpf_chain *chain)
{
	struct g g;
	__u64 candidates[2], m = find_m(registers, tid, &g);
	chain->length = 0;
	if (m == 0 || bpf_probe_read_user(candidates, sizeof(candidates), (void *)(m + M_CURG_OFFSET)) < 0)
		return;
	int is_old = read_g(candidates[0], &g) < 0;
	if (is_old && read_g(candidates[1], &g) < 0)
		return;
	if (g.m != m || is_on_stack(&g, regs_sp(registers)))
		return;

	struct {
		__u64 fp, pc;
	} link = { find_frame_pointer(registers, &g, is_old) };
	chain->fp = link.fp;
	chain->saved_pc = g.sched.pc;
	if (GO_SAVES_LINK_REGISTER)
		chain->saved_return = is_old ? g.rest[1] : g.rest[0];
	else
		bpf_probe_read_user(&chain->saved_return, sizeof(chain->saved_return), (void *)g.sched.sp);
	for (int i = 0; i < MAX_CHAIN_FRAMES && link.fp != 0; i++) {
		if (bpf_probe_read_user(&link, sizeof(link), (void *)link.fp) < 0)
			break;
		chain->returns[i] = link.pc;
		chain->length = i + 1;
	}
}
