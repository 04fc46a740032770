/* The sampler's event loop. It takes a trial's spec and commands from the service, lets the recorder drain the rings,
 * moves records to the resolvers and profiles to the store, and sends status messages back. */
#pragma once

/* Runs one trial, on the descriptors that daemon/messages.h lists. Returns the exit status. */
int sampler_run(void);
