/* Reads Java objects: follows references under every collector, and finds an object's class, a class's fields and a
 * String's text. An "object" here is a plain address, 0 for null or for what cannot be read, and every function accepts
 * 0. A collector may move an object at any moment, so keep none for long, and check its class before trusting it.
 *
 * Follows oops/oop.hpp, oops/compressedOops.hpp, oops/fieldInfo.hpp and classfile/javaClasses.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/vm.h"

/* The object that an oop of full width stands for, as in an nmethod's oop table or a field of a C++ structure. */
uint64_t object_from_oop(struct vm *vm, uint64_t oop);

/* The object that a compressed oop stands for. */
uint64_t object_from_narrow_oop(struct vm *vm, uint32_t narrow);

/* The object of an OopHandle or WeakHandle. `handle` is the value of such a field: the address of an oop. */
uint64_t object_from_handle(struct vm *vm, uint64_t handle);

/* The object that a reference field refers to. Offset 0 stands for a missing field, here and in object_integer(). */
uint64_t object_reference(struct vm *vm, uint64_t object, uint32_t offset);

/* A field of `width` bytes, zero-extended. */
uint64_t object_integer(struct vm *vm, uint64_t object, uint32_t offset, uint8_t width);

/* The address of an object's Klass. It is whatever the header says, so it is wild if the object is. */
uint64_t object_klass(struct vm *vm, uint64_t object);

/* Whether an object is of a class or of one of its subclasses. */
bool object_is_instance(struct vm *vm, uint64_t object, uint64_t klass);

/* A java.lang.String as UTF-8, cut after 1024 characters, or NULL if the object is none. The caller frees it. */
char *object_string(struct vm *vm, uint64_t string);

/* The Klass that a compressed class pointer stands for. */
uint64_t klass_from_narrow(struct vm *vm, uint32_t narrow);

/* The Klass of a class that the JVM knows by a short name, such as "Thread", or 0 while it is not loaded. */
uint64_t klass_well_known(struct vm *vm, const char *name);

/* A class's name as in Java source, such as "java.util.Map$Entry" or "byte[]", or NULL. The caller frees it. */
char *klass_name(struct vm *vm, uint64_t klass);

/* The offset of a field that a class declares or inherits, or 0. It takes many reads, so keep the result. */
uint32_t klass_field_offset(struct vm *vm, uint64_t klass, const char *name);
