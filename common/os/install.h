/* Finds hotasm's own programs and data files, wherever it has been built or installed. */
#pragma once

/* Finds a file of this installation: beside the running program, as in a build tree; in `directory` under the prefix
 * that the program runs from; or in `configured`, where it was meant to be installed. The caller frees the path.
 * Returns NULL if the file is in none of them. */
char *install_find(const char *name, const char *directory, const char *configured);
