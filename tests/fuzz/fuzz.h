/* What the fuzzers share. Each defines LLVMFuzzerTestOneInput(), and states what must hold with assert(). */
#pragma once

#include "tests/unit/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Where the fixtures are linked, and where every made-up process has its code. */
#define FUZZ_BASE 0x400000ULL

/* A directory that lasts for as long as the fuzzer runs. */
const char *fuzz_directory(void);

/* A file in memory that has these bytes at an offset. */
int fuzz_file(struct cursor bytes, uint64_t offset);

/* The bytes of a file that was built from fixtures/. */
struct cursor fuzz_fixture(const char *name);

/* Ends a replay. Whatever the target did, its profile must open, and render as plain text. */
void fuzz_finish(struct resolver *resolver);

/* Profiles a process that runs the ELF file `program`, with samples all over its first code. */
void fuzz_program(struct cursor program, struct cursor stack);

/* As fuzz_program(), and gives the text of the report, which the caller frees. */
char *fuzz_program_report(struct cursor program, struct cursor stack);

/* Profiles a JIT compiler that writes `file` in two steps, and then writes over it. */
void fuzz_jit_file(const char *path, struct cursor file);
