/* The limits that a user can meet; those of a single parser stand beside it. DEFAULT_* can be changed in hotasmd.conf;
 * MAX_* cannot. The BPF programs include this file, so it holds nothing but numbers. */
#pragma once

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* The service. */
#define DEFAULT_REQUEST_BYTES (64 * KIB)
#define DEFAULT_CONNECTIONS_PER_USER 256
#define DEFAULT_REQUESTS_PER_SECOND 1000 /* of one user */
#define DEFAULT_THREADS_PER_USER 65536
#define DEFAULT_RAM_DIVISOR 4 /* all trials together get a quarter */
#define DEFAULT_RAM_DIVISOR_PER_USER 8
#define DEFAULT_SAMPLES_PER_SECOND 500000    /* of all trials; the default frequency on 499 busy CPUs */
#define MIN_TRIAL_BYTES (4 * MIB)            /* about what a trial takes before it has a sample */
#define MAX_BURST_NS (2 * NS_PER_S)          /* how many seconds of a rate can be used at once */
#define MAX_REQUEST_CPU_NS (200 * NS_PER_US) /* each such slice of CPU time counts as one more request */
#define MAX_LOGGED_REFUSALS_PER_SECOND 20    /* of one user; the rest are counted */
#define MAX_UNREAD_REPLY_BYTES (16 * MIB)    /* of one user, without profiles */
#define MAX_PENDING_CONNECTIONS 64           /* the backlog: short, so that a flood delays others little */
#define DEFAULT_TRIALS_PER_USER 32
#define DEFAULT_TRIALS 128
#define DEFAULT_STORAGE_BYTES (32 * GIB)
#define MIN_PROFILE_ROOM_BYTES (64 * KIB) /* storage that every admitted trial is guaranteed */
#define DEFAULT_STORAGE_BYTES_PER_USER GIB
#define DEFAULT_STORED_TRIALS_PER_USER 10000 /* each costs the service memory, however small its profile */
#define DEFAULT_STORAGE_AGE_NS (NS_PER_S * 7 * 24 * 3600)
#define MAX_REPLY_BYTES (256 * MIB)
#define MAX_TRIAL_NAME_BYTES 64
#define MAX_EVENT_NAME_BYTES 128
#define MAX_CONFIG_BYTES MIB
#define MAX_GROUPS 4096                       /* supplementary groups of a caller */
#define MAX_REQUEST_WAIT_NS (10 * NS_PER_S)   /* to a request's last byte, from its first or from accept() */
#define MAX_START_WAIT_NS (30 * NS_PER_S)     /* for a sampler to attach */
#define MAX_CHECKPOINT_WAIT_NS (5 * NS_PER_S) /* for a fresh profile of a running trial */
#define MAX_SAMPLER_WAIT_NS (70 * NS_PER_S)   /* for a sampler to end; more than MAX_RESOLVER_FINISH_NS */
#define MAX_SHUTDOWN_WAIT_NS (10 * NS_PER_S)  /* for all samplers, when the service goes down */

/* One trial. */
#define MAX_COMMAND_LINE_BYTES (16 * KIB)      /* of one process; a compiler's takes a few KiB */
#define MAX_ALL_COMMAND_LINES_BYTES (64 * MIB) /* of one trial; every checkpoint writes them all again */
#define DEFAULT_FREQUENCY_HZ 1001              /* not round, so that samples do not fall in step with periodic work */
#define DEFAULT_MAX_FREQUENCY_HZ 20000
#define DEFAULT_TRIAL_NS (3600 * NS_PER_S)
#define ENDLESS_NS (INT64_MAX / 2) /* 146 years, which leaves room to add a clock's reading */
#define MIN_KEEP_NS NS_PER_S
#define MAX_RANGE_STARTS 16 /* a trial remembers where so many of its latest ranges ended */
#define DEFAULT_THREADS 16384
#define DEFAULT_PROCESSES 4096
#define DEFAULT_MAPPINGS 1000000
#define DEFAULT_STACK_BYTES MAX_STACK_BYTES
#define MAX_STACK_BYTES (60 * KIB) /* a perf record cannot pass 64 KiB */
#define DEFAULT_WALL_HZ 49
#define MAX_WALL_HZ 1000
#define MAX_WALL_SAMPLES_PER_SECOND 50000      /* threads times frequency */
#define MAX_SNAPSHOT_WAIT_NS (500 * NS_PER_MS) /* for the running threads to be sampled */
#define MAX_EVENTS 8
#define MAX_COUNTED_EVENTS MAX_EVENTS /* beside those that are sampled */
#define MAX_PHASE_NAME_BYTES 64
#define MAX_MARKS 10000 /* and pauses, of one trial; each begins an epoch, which has counts of its own */
#define MAX_TARGETS 64  /* pids, or tids, in one request */

/* The sampler. */
#define MAX_ATTACH_ATTEMPTS 3
#define MAX_ATTACH_ROUNDS 16
#define MAX_CORE_TYPES 4
#define MIN_HARDWARE_PERIOD 1000  /* shorter ones make the kernel lower the sample rate for everyone */
#define MAX_RING_BYTES (64 * MIB) /* locked memory of one set of rings */
#define MAX_QUEUED_SAMPLE_BYTES (2 * MIB)
#define MAX_QUEUED_STACK_BYTES (64 * MIB)  /* the same limit for a trial with stacks */
#define MAX_QUEUED_RECORD_BYTES (16 * MIB) /* further room, for records other than samples */
#define MAX_QUEUED_FDS 1024
#define MAX_RESOLVERS 256 /* users and root directories of one trial, at one time */
#define MAX_ACCESS_WAIT_NS (2 * NS_PER_S)
#define MAX_RESOLVER_SILENCE_NS (2 * NS_PER_S)
#define MAX_RESOLVER_FINISH_NS (60 * NS_PER_S)
#define MAX_PROC_FILE_BYTES (256 * MIB)

/* The resolver. */
#define DEFAULT_RESOLVER_BYTES (2 * GIB)
#define DEFAULT_JIT_ENTRIES 20000000
#define DEFAULT_NAME_BYTES (64 * KIB)
#define MAX_JIT_FILE_BYTES (4 * GIB - 1) /* entries hold 32-bit file offsets */
#define MAX_WHOLE_CODE_BYTES (128 * KIB) /* of larger code, only windows with samples are kept */
#define CODE_WINDOW_BYTES (32 * KIB)
#define NAMELESS_WINDOW_BYTES (4 * KIB)
#define SMALL_PROFILE_CODE_BYTES MIB /* with no more sampled code than this, a profile keeps it all whole */
#define WARM_CODE_SHARE 1000         /* in a larger one, a method stays whole with one in so many samples */
#define COLD_WINDOW_BYTES 64         /* on each side of a sample */
#define COLD_WINDOW_LEAD_BYTES 16    /* more before it, in which a disassembler finds an instruction's start */
#define MAX_CODE_VERSIONS 1024       /* copies of JIT code that keeps changing in one place */
#define MAX_BUCKETS 256
#define MAX_COUNT_ROWS (1 << 20) /* time buckets merge to stay under this, down to a single one */
#define MAX_SYMLINKS 40
#define MAX_PATH_DEPTH 256
#define MAX_WARNINGS_PER_CODE 8
#define MAX_PROFILE_WARNINGS 4096 /* many times what a daemon writes */
#define MAX_INLINE_DEPTH 256
#define MAX_CODE_BYTES (4 * MIB) /* of one piece of code in a profile */
#define MAX_FRAMES 1024
#define MAX_CHAIN_FRAMES 127 /* of a sample's chain of frame pointers; the default of kernel.perf_event_max_stack */
#define MAX_STACK_DEPTH (MAX_FRAMES + 2) /* with the marks for the kernel and for truncation */

/* The client. */
#define MAX_PROFILE_BYTES GIB         /* before and after decompression */
#define DEFAULT_MERGE_MARGIN_BYTES 32 /* samples no further apart are in one region */
#define MAX_ARROW_LANES 24
