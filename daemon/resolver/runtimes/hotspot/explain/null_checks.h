/* Marks implicit null checks: instructions that the compiler lets fault on a null pointer, so that no test is needed.
 * The nmethod lists them for the signal handler. Follows ImplicitExceptionTable in code/exceptionHandlerTable.cpp. */
#pragma once

#include "daemon/resolver/runtimes/hotspot/explain/hot_nmethod.h"

void null_checks_explain(struct hot_nmethod *nmethod);
