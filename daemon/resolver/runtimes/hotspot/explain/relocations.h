/* Reads an nmethod's relocations, which mark each call, safepoint poll and embedded pointer in its code, and its tables
 * of the metadata and the objects that it uses. They are what proves that a number in an instruction is a pointer.
 *
 * Follows code/relocInfo.hpp and code/nmethod.hpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

/* relocInfo::relocType, which vmStructs lacks. These values are the same from JDK 8 to 25; higher ones are not. */
enum relocation_type {
	RELOCATION_OOP = 1,
	RELOCATION_VIRTUAL_CALL,     /* through an inline cache */
	RELOCATION_OPT_VIRTUAL_CALL, /* bound to one method */
	RELOCATION_STATIC_CALL,
	RELOCATION_STATIC_STUB, /* the stub through which a call enters the interpreter */
	RELOCATION_RUNTIME_CALL,
	RELOCATION_EXTERNAL_WORD, /* an address in the JVM */
	RELOCATION_INTERNAL_WORD, /* an address in the nmethod */
	RELOCATION_SECTION_WORD,  /* an address in another section of the nmethod */
	RELOCATION_POLL,
	RELOCATION_POLL_RETURN,
	RELOCATION_METADATA,
};

struct relocation {
	int64_t offset; /* from the code's start to that of an instruction; negative in the constant section */
	enum relocation_type type;
};

typedef VEC(struct relocation) relocation_vec;

struct relocations {
	relocation_vec items;  /* by offset */
	u64_vec metadata;      /* the addresses of Klasses, Methods and so on, sorted */
	u64_vec oops;          /* the addresses of objects, sorted. They hold only until the next collection */
	struct span constants; /* the constant section, which ends where the code begins */
};

/* What cannot be read is left empty. */
void relocations_read(const struct hot_nmethod *nmethod, struct relocations *ret);
void relocations_clear(struct relocations *relocations);

/* Whether the instruction or the constant at an offset has a relocation of a type. */
bool relocations_have(const struct relocations *relocations, int64_t offset, enum relocation_type type);

/* Whether the metadata table holds an address. */
bool relocations_list_metadata(const struct relocations *relocations, uint64_t address);

/* Decodes a stream of relocInfos that counts from `offset`, in the format of a JDK release. Returns 0 or -EBADMSG. */
int relocations_parse(struct cursor input, unsigned major_version, int64_t offset, relocation_vec *ret);
