/* What ran at an address, at the time of a sample: a Code object's instructions, or a BytecodeArray
 * (src/objects/code.h, bytecode-array.h). A `struct v8_code` is known by what it was compiled from, and so stays the
 * same when the collector moves it. A `struct v8_place` says where it has been seen, and when. */
#pragma once

#include "daemon/resolver/runtimes/v8/isolate.h"

enum v8_tier {
	V8_IGNITION, /* bytecode */
	V8_SPARKPLUG,
	V8_MAGLEV,
	V8_TURBOFAN,
	V8_REGEXP,
	V8_STUB, /* any other code in the heap, such as a wrapper between JavaScript and WebAssembly */
};

struct v8_place {
	uint64_t start;  /* of the instructions; for bytecode, of the BytecodeArray */
	uint32_t size;   /* of the instructions or the bytecode */
	enum v8_tier tier;
	uint64_t object; /* the tagged Code or BytecodeArray, as of the last check */
};
