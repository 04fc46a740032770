/* The main loop of the resolver process. It reads the sampler's records (daemon/messages.h) and their descriptors from
 * a socket, hands them to resolver.c or merger.c, and sends back profiles, one-byte signals and capture plans. */
#pragma once

/* Reads the setup record, enters the sandbox, and serves the sampler until its last checkpoint. Returns the exit
 * status. */
int inbox_run(void);
