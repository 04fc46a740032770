/* Turns addresses into code. Each kind of code is one module behind `struct code_source`; they are asked in turn. */
#pragma once

#include "daemon/resolver/process/process.h"

#define NO_LOCATION UINT32_MAX

struct lookup {
	struct process *process;
	const struct mapping *mapping;
	uint64_t address, time_ns;
	bool is_caller; /* the address lies inside a call instruction, so it needs a name and a line but no bytes */
};

/* Any but the first two may be NULL. */
struct code_source {
	/* The location in the catalog, or NO_LOCATION if the code is of another kind. */
	uint32_t (*locate)(const struct lookup *lookup);
	/* What to call an address that an instruction refers to, or NULL. The caller frees it. */
	char *(*name)(const struct lookup *lookup);
	void (*notice_mapping)(struct process *process, const struct mapping *mapping);
	void (*inherit)(struct process *child, struct process *parent);
	/* A profile is about to be written, or the program is about to go. */
	void (*settle)(struct process *process);
	void (*forget)(struct process *process);
};

extern const struct code_source elf_source, hotspot_source, jit_source;

/* Always gives a location, if only one that says why there is no better. */
uint32_t sources_locate(struct process *process, uint64_t address, uint64_t time_ns, bool is_caller);
char *sources_name(struct process *process, uint64_t address, uint64_t time_ns);
void sources_notice_mapping(struct process *process, const struct mapping *mapping);
void sources_inherit(struct process *child, struct process *parent);
void sources_settle(struct process *process);
void sources_forget(struct process *process);

/* For a sample that no mapping can be trusted for. */
uint32_t sources_unmapped(struct catalog *catalog);

/* "name" or "name+0x1c". It frees `name`. */
char *name_with_offset(char *name, uint64_t offset);
