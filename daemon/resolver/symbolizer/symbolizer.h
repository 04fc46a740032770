/* The symbolizer: the mode of hotasm-resolver that hotasmctl starts, to parse the files of --symbols and of debuginfod
 * in a sandbox. common/symbolizer_messages.h has its requests. */
#pragma once

/* Answers requests until the client closes its socket. Returns the exit status. */
int symbolizer_run(void);
