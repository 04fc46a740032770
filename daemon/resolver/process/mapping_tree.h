/* The executable mappings of one process, in a copy-on-write tree by address. A forked child shares its parent's tree,
 * and a change copies only the nodes on the path to it, so a fork takes constant time and a new mapping logarithmic
 * time. */
#pragma once

#include "daemon/resolver/process/image.h"

struct mapping {
	uint64_t start, end;
	uint64_t file_start; /* where offset 0 of the file would be */
	uint32_t path;       /* a string in the catalog; 0 for anonymous memory */
	int error;           /* why the file could not be opened */
	struct image *image;
	uint64_t inode;
	bool is_shared, is_writable;
	bool is_copy; /* anonymous memory that may hold a copy of the image's text, which lay at file_start */
};

/* All zeroes is an empty tree. It holds a reference to the image of each mapping. */
struct mapping_tree {
	struct mapping_node *root;
};

struct mapping_tree mapping_tree_copy(const struct mapping_tree *tree);
void mapping_tree_clear(struct mapping_tree *tree);
size_t mapping_tree_count(const struct mapping_tree *tree);

/* As with mmap() and munmap(), a mapping that is partly covered keeps its other parts. */
void mapping_tree_put(struct mapping_tree *tree, struct mapping mapping);
void mapping_tree_cut(struct mapping_tree *tree, uint64_t start, uint64_t end);

/* These give NULL if there is none. The result is valid until the tree changes. */
const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address);
const struct mapping *mapping_tree_first_ending_after(const struct mapping_tree *tree, uint64_t address);

#define mapping_tree_foreach(item, tree) \
	for (const struct mapping *item = mapping_tree_first_ending_after(tree, 0); item; \
	     item = mapping_tree_first_ending_after(tree, item->end))
