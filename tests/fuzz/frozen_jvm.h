/* A real JVM that runs fixtures/Busy.java, is sampled with ptrace and is then stopped, so that the samples can be
 * replayed against its memory any number of times. It is the `java` in $HOTASM_FUZZ_JDK, or else the one on the PATH.
 */
#pragma once

#include "tests/unit/replay.h"

/* A new resolver that has been given the samples. The first call starts the JVM, which ends with this process. */
struct resolver *frozen_jvm_replay(void);
