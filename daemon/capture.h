/* The capture of an interpreter's frames at sample time. CPython overwrites a frame as soon as it returns, so a
 * resolver cannot read a thread's chain of frames later. It sends the sampler a plan instead, which says where the
 * chain lies, and gets the frames back with each sample. The BPF program includes this file too.
 *
 * A plan is the only thing that root takes from a resolver and acts on. sampler/events/capture_check.h checks it. */
#pragma once

#include <linux/types.h>

#define MAX_CAPTURED_FRAMES 256 /* each costs the target up to nine reads, in an interrupt */

/* The bounds of a plan. */
#define MAX_CAPTURE_OFFSET 4096
#define MAX_CAPTURE_FRAME_BYTES 128
#define MAX_CAPTURE_CODE_BYTES 256
#define MAX_CAPTURE_KEYS 32 /* glibc keeps the values of later keys elsewhere */

#define CAPTURE_STAMP_PARTS 3
#define CAPTURE_STAMP_BYTES 64 /* of one part's data */

/* In a field that is marked optional. */
#define CAPTURE_ABSENT 0xffff

/* A string or a bytes object that a code object points to. Its length and the end of its data go into the stamp. */
struct capture_part {
	__u16 pointer;      /* in the code object; optional */
	__u16 length, data; /* in the object itself: its length in 64 bits, and its first byte */
	/* For a string; otherwise state_shift is CAPTURE_ABSENT. Its state lies 16 bytes after its length. Shifted
	 * right, that has the bytes of a character in bits 0-2, and bit 4 clear if the data is at non_ascii_data
	 * instead. */
	__u16 state_shift, non_ascii_data;
};

/* Fields hold byte offsets unless they say otherwise. Each must be aligned for what it leads to. */
struct capture_plan {
	/* Of a Py_tss_t: two ints, whether it is initialized and its pthread key. It is read at each sample. */
	__u64 key_address;
	/* A thread's PyThreadState pointer lies at first_slot + key * slot_bytes from its thread pointer; or with
	 * slots_pointer, which is optional, from the address that is stored that far from its thread pointer. */
	__u16 slots_pointer, first_slot, slot_bytes;

	/* In the thread state: the innermost frame; or with cframe_frame, the _PyCFrame that has it there. With
	 * cframe_previous, the chain of those is followed too, by one at each frame that is an entry. Both are
	 * optional. */
	__u16 state_frame, cframe_frame, cframe_previous;

	__u16 frame_bytes; /* how much of a frame is read, in which the next six must lie */
	__u16 frame_previous, frame_code, frame_instruction;
	__u16 frame_owner, frame_is_entry, frame_index; /* a byte, a byte and an int; each is optional */
	__u16 least_shim_owner;                         /* optional: a frame with this owner or above has no code */

	__u16 code_bytes; /* how much of a code object is read, in which code_word and the parts' pointers must lie */
	__u16 code_word;  /* 32 bits that go into the stamp */
	struct capture_part code_parts[CAPTURE_STAMP_PARTS];
	/* How far below the thread pointer the C library's block begins, from which the slots count in its place. */
	__u16 block_below;
};

struct captured_frame {
	__u64 code;        /* without its low two bits, which are tags */
	__u64 instruction; /* the 64 bits at frame_instruction */
	__u64 address;     /* of the frame; with cframe_previous, of the _PyCFrame that runs it */
	__u32 stamp;       /* see capture_stamp() in capture_walk.h; 0 for a shim, or if the code could not be read */
	__u16 index;       /* the int at frame_index, or CAPTURE_ABSENT if it does not fit; without that field, 0 */
	__u8 owner, is_entry;
};

/* What became of a sample's capture. */
enum capture_state {
	CAPTURE_NO_PLAN, /* the process had none yet */
	/* These three come with frames. A thread that runs no Python has a whole chain of none. */
	CAPTURE_WHOLE,
	CAPTURE_CUT,    /* the chain is longer than MAX_CAPTURED_FRAMES */
	CAPTURE_BROKEN, /* it leads to memory that could not be read, or round in a circle */
	/* The process has a plan that cannot be followed; see capture_obstacle() in resolver/process/capture.h. */
	CAPTURE_NEEDS_BPF,
	CAPTURE_NEEDS_ROOT,
	CAPTURE_NEEDS_KERNEL,
	CAPTURE_FAILED,
};

static inline int capture_has_frames(enum capture_state state)
{
	return state >= CAPTURE_WHOLE && state <= CAPTURE_BROKEN;
}
