/* Turns the mangled symbols of C++ (Itanium ABI) and Rust (legacy and v0) into readable names, with libiberty. */
#pragma once

/* The readable form of a C++ or Rust symbol, or a copy of any other, without its symbol version. A name that is too
 * deep or too long to demangle stays as it is. The caller frees the result. */
char *demangle(const char *symbol);
