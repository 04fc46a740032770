/* A made-up program with much code, and its profiles through the writer and into the client. */
#pragma once

#include "client/profile/profile.h"
#include "daemon/resolver/profile/writer/profile_writer.h"

#define CODE_BYTES 4096
#define LARGE_CODES 1500
#define BASE 0x10000000ULL
#define CALLEE (BASE - 0x100000)
#define LINE_BYTES 32

/* Code N is the method "mN". Its instructions have random operands, so they can be misread in many ways. */
struct program {
	struct catalog catalog;
	struct epochs epochs;
	process_label_vec processes; /* at first only number 1, as with the threads */
	thread_vec threads;
	struct checkpoint_record totals;
	struct setup_record setup;
	struct profile_writer *writer;
	byte_vec lengths; /* for each byte of all the code, that of the instruction which begins there, or 0 */
};

/* The program must be all zeroes. */
void program_init(struct program *program, size_t code_count);
void program_clear(struct program *program);

/* The location of the instruction that holds a byte. */
uint32_t program_location(struct program *program, size_t code, uint64_t offset);

/* Samples that instruction, as early as the open epoch allows. */
void program_sample(struct program *program, size_t code, uint64_t offset, uint64_t samples);

/* Code 0 gets most of the samples, and every other gets three. */
void program_sample_widely(struct program *program);

typedef struct cursor write_function(struct profile_writer *, const struct profile_source *, struct epoch_range);

/* Writes the sealed epochs from a time on, and opens that profile. */
struct profile *program_write(struct program *program, write_function *write, uint64_t since_ns);

struct profile *program_open(struct cursor compressed);
