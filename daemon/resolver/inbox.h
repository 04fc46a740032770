/* The resolver's end of the stream of records. */
#pragma once

/* Reads the setup record, enters the sandbox, and serves the sampler until its last checkpoint. Returns the exit
 * status. */
int inbox_run(void);
