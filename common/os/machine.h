/* What a trial says of the machine that it ran on, so that a diff can tell when two trials ran on different ones. */
#pragma once

/* Such as "AMD EPYC 7763 64-Core Processor, 8 CPUs, Linux 6.8.0-45-generic". The caller frees it. */
char *machine_describe(void);

/* The processor's name for itself, or "" if it has none. Each architecture has its own file for this and the next. */
const char *machine_processor(void);

/* The ELF machine of this one, as a profile has it. */
unsigned machine_in_profiles(void);
