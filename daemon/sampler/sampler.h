#pragma once

/* Runs one trial, on the descriptors that daemon/messages.h lists. Returns the exit status. */
int sampler_run(void);
