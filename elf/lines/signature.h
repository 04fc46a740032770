/* Tells apart the C++ functions that DWARF knows only by a bare name. gcc gives no linkage name to a function that is
 * private to its unit: a static one, a lambda, or anything in an anonymous namespace. Where such a function is inlined
 * there is no symbol either, so its overloads would all be one. */
#pragma once

#include "elf/lines/die.h"

/* Finds the DIE that declares a function, given one of its copies. Returns false if the function needs no signature. */
bool signature_find_declaration(Dwarf_Die *function, Dwarf_Die *ret);

/* The types of the parameters, spelt as the demangler does but without their scopes: "(char const*, long)". A member
 * function's are followed by its class, "(long) const (Table)", and a lambda's by its place, "(long) const (line 12)".
 * NULL if the function needs no signature, or DWARF does not describe it. The caller frees the text. */
char *signature_of(Dwarf_Die *function);
