/* Follows a capture plan (capture.h) along one thread's frames. The BPF program does that for a running thread and the
 * sampler for one that is off the CPU, and a resolver computes stamps with it.
 *
 * The memory is a target's, so any pointer may be wild. Offsets are masked where they index a buffer, which the BPF
 * verifier needs to see, and which makes even an unchecked plan harmless. */
#pragma once

#include "daemon/capture.h"

#define CAPTURE_INLINE static inline __attribute__((always_inline))

/* A read that faults is slow, so a walk takes no more stamps once this many have failed. */
#define MAX_CAPTURE_FAULTS 8
#define CAPTURE_CODE_TAGS 3ULL
#define CAPTURE_STRING_WIDTH 7
#define CAPTURE_STRING_IS_ASCII 16
#define CAPTURE_HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* The including file defines this. It copies all of a range of the target's memory, or returns a negative number. */
CAPTURE_INLINE long capture_read(void *memory, void *buffer, __u32 size, __u64 address);

/* A walk's working memory, which is too large for a BPF program's stack. */
struct capture_buffer {
	__u64 fields[MAX_CAPTURE_CODE_BYTES / 8];
	__u64 text[CAPTURE_STAMP_BYTES / 8];
};

struct capture_walk {
	struct capture_plan plan;
	struct capture_buffer buffer;
	__u64 frame, cframe; /* the next to be read */
	__u64 landmark;      /* an earlier frame, to which a circle comes back (Brent's method) */
	__u64 last_code;
	__u32 last_stamp, faults;
	__u32 count, state; /* enum capture_state */
};

/* The field at an offset of what was read last, in the low bits. */
CAPTURE_INLINE __u64 capture_field(const struct capture_buffer *buffer, __u16 offset)
{
	return buffer->fields[offset / 8 % (MAX_CAPTURE_CODE_BYTES / 8)] >> offset % 8 * 8;
}

CAPTURE_INLINE __u64 capture_optional_field(const struct capture_buffer *buffer, __u16 offset)
{
	return offset == CAPTURE_ABSENT ? 0 : capture_field(buffer, offset);
}

CAPTURE_INLINE long capture_read_fields(void *memory, struct capture_buffer *buffer, __u32 size, __u64 address)
{
	/* This keeps a size from 1 to the buffer's as it is. */
	return capture_read(memory, buffer->fields, (size - 1) % MAX_CAPTURE_CODE_BYTES + 1, address);
}

CAPTURE_INLINE __u64 capture_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * CAPTURE_HASH_FACTOR;
	return hash ^ hash >> 32;
}

CAPTURE_INLINE long capture_mix_part(void *memory, struct capture_buffer *buffer, const struct capture_part *part,
				     __u64 *hash)
{
	if (part->pointer == CAPTURE_ABSENT)
		return 0;
	struct {
		__u64 length, hash, state;
	} head = { 0 };
	__u64 object = capture_field(buffer, part->pointer);
	if (capture_read(memory, &head, sizeof(head), object + part->length) < 0)
		return -1;
	__u64 length = head.length, data = object + part->data;
	if (part->state_shift != CAPTURE_ABSENT) {
		__u64 state = head.state >> part->state_shift % 32;
		length *= state & CAPTURE_STRING_WIDTH;
		if (!(state & CAPTURE_STRING_IS_ASCII))
			data = object + part->non_ascii_data;
	}
	*hash = capture_mix(*hash, length);
	if (length == 0)
		return 0;
	__u64 skipped = length > CAPTURE_STAMP_BYTES ? length - CAPTURE_STAMP_BYTES : 0, last = length - skipped - 1;
	/* Keeps the compiler from dropping the mask below. */
	__asm__ volatile("" : "+r"(last));
	__builtin_memset(buffer->text, 0, sizeof(buffer->text));
	if (capture_read(memory, buffer->text, last % CAPTURE_STAMP_BYTES + 1, data + skipped) < 0)
		return -1;
	for (int i = 0; i < CAPTURE_STAMP_BYTES / 8; i++)
		*hash = capture_mix(*hash, buffer->text[i]);
	return 0;
}

/* A hash of what a code object says now, or 0 if that cannot be read. A freed code object's address is reused at once,
 * so a name that is read later belongs to a sample only if the stamp is still the same. */
CAPTURE_INLINE __u32 capture_stamp(void *memory, struct capture_buffer *buffer, const struct capture_plan *plan,
				   __u64 code)
{
	if (capture_read_fields(memory, buffer, plan->code_bytes, code) < 0)
		return 0;
	__u64 hash = capture_mix(CAPTURE_HASH_FACTOR, (__u32)capture_field(buffer, plan->code_word));
	for (int i = 0; i < CAPTURE_STAMP_PARTS; i++)
		if (capture_mix_part(memory, buffer, &plan->code_parts[i], &hash) < 0)
			return 0;
	return (__u32)hash ? (__u32)hash : 1;
}

/* Replaces an address with the pointer that lies at an offset from it. NULL stays NULL, and so does a failure. */
CAPTURE_INLINE __u64 capture_follow(void *memory, struct capture_walk *walk, __u64 address, __u64 offset)
{
	__u64 pointer = 0;
	if (address == 0 || capture_read(memory, &pointer, sizeof(pointer), address + offset) >= 0)
		return pointer;
	walk->state = CAPTURE_BROKEN;
	return 0;
}

/* The pthread key is used, and not the thread-local _Py_tss_tstate, which is NULL while the GIL is released. */
CAPTURE_INLINE __u64 capture_find_thread_state(void *memory, struct capture_walk *walk, __u64 thread_pointer)
{
	const struct capture_plan *plan = &walk->plan;
	__u64 tss = capture_follow(memory, walk, plan->key_address, 0), key = tss >> 32;
	if ((__u32)tss == 0)
		return 0;
	if (key >= MAX_CAPTURE_KEYS) {
		walk->state = CAPTURE_BROKEN;
		return 0;
	}
	__u64 slots = thread_pointer ? thread_pointer - plan->block_below : 0;
	if (plan->slots_pointer != CAPTURE_ABSENT)
		slots = capture_follow(memory, walk, slots, plan->slots_pointer);
	return capture_follow(memory, walk, slots, plan->first_slot + key * plan->slot_bytes);
}

/* Begins a walk by walk->plan. */
CAPTURE_INLINE void capture_begin(void *memory, struct capture_walk *walk, __u64 thread_pointer)
{
	const struct capture_plan *plan = &walk->plan;
	walk->landmark = walk->last_code = 0;
	walk->last_stamp = walk->faults = walk->count = 0;
	walk->state = CAPTURE_WHOLE;
	__u64 thread_state = capture_find_thread_state(memory, walk, thread_pointer);
	walk->frame = walk->cframe = capture_follow(memory, walk, thread_state, plan->state_frame);
	if (plan->cframe_frame != CAPTURE_ABSENT)
		walk->frame = capture_follow(memory, walk, walk->cframe, plan->cframe_frame);
}

/* A function that calls itself has its code object read only once. */
CAPTURE_INLINE __u32 capture_next_stamp(void *memory, struct capture_walk *walk, __u64 code)
{
	if (code == walk->last_code)
		return walk->last_stamp;
	if (walk->faults >= MAX_CAPTURE_FAULTS)
		return 0;
	walk->last_code = code;
	walk->last_stamp = capture_stamp(memory, &walk->buffer, &walk->plan, code);
	walk->faults += walk->last_stamp == 0;
	return walk->last_stamp;
}

CAPTURE_INLINE int capture_end(struct capture_walk *walk, enum capture_state state)
{
	walk->state = state;
	return 0;
}

/* Adds the next frame to `frames`, which has room for MAX_CAPTURED_FRAMES. Returns 0 instead once the walk is over, at
 * the latest when that room is full. */
CAPTURE_INLINE int capture_step(void *memory, struct capture_walk *walk, struct captured_frame *frames)
{
	const struct capture_plan *plan = &walk->plan;
	struct capture_buffer *buffer = &walk->buffer;
	__u64 count = walk->count, address = walk->frame;
	if (address == 0 || walk->state != CAPTURE_WHOLE)
		return 0;
	if (count >= MAX_CAPTURED_FRAMES)
		return capture_end(walk, CAPTURE_CUT);
	if (address == walk->landmark || capture_read_fields(memory, buffer, plan->frame_bytes, address) < 0)
		return capture_end(walk, CAPTURE_BROKEN);
	if ((count & (count - 1)) == 0)
		walk->landmark = address;

	__asm__ volatile("" : "+r"(count));
	struct captured_frame *frame = &frames[count % MAX_CAPTURED_FRAMES];
	__u32 index = (__u32)capture_optional_field(buffer, plan->frame_index);
	frame->code = capture_field(buffer, plan->frame_code) & ~CAPTURE_CODE_TAGS;
	frame->instruction = capture_field(buffer, plan->frame_instruction);
	frame->address = address;
	frame->index = index < CAPTURE_ABSENT ? (__u16)index : CAPTURE_ABSENT;
	frame->owner = (__u8)capture_optional_field(buffer, plan->frame_owner);
	frame->is_entry = (__u8)capture_optional_field(buffer, plan->frame_is_entry);
	walk->frame = capture_field(buffer, plan->frame_previous);
	walk->count++;

	if (plan->cframe_previous != CAPTURE_ABSENT) {
		frame->address = walk->cframe;
		if (frame->is_entry)
			walk->cframe = capture_follow(memory, walk, walk->cframe, plan->cframe_previous);
	}
	frame->stamp = frame->owner >= plan->least_shim_owner ? 0 : capture_next_stamp(memory, walk, frame->code);
	return 1;
}
