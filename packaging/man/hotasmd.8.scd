hotasmd(8)

# NAME

hotasmd - profile processes for the users of hotasmctl

# SYNOPSIS

*hotasmd* [*--socket* _path_] [*--state-dir* _directory_] [*--config* _file_] [*--check-config*]

# DESCRIPTION

*hotasmd* runs as root and samples processes on behalf of *hotasmctl*(1). A user can profile exactly the processes whose
memory map the kernel would let that user read, and sees only their own trials.

It stays in the foreground. For each trial it starts a *hotasm-sampler*, which owns the events, and a
*hotasm-resolver*, which reads the target's code with the target's ids and no privilege. Under systemd,
*hotasmd.socket* starts it on first use.

# OPTIONS

*--socket* _path_
	Where to listen, unless systemd passes a socket. The default is _/run/hotasm/hotasmd.sock_.

*--state-dir* _directory_
	Where to keep profiles. *--help* gives the default; the systemd unit uses _/var/lib/hotasm_.

*--config* _file_
	The settings; see *hotasmd.conf*(5).

*--check-config*
	Only read the settings, and exit with 1 if they have a mistake.

*--help*, *--version*
	Print that, and exit.

# SIGNALS

*SIGHUP*
	Read the settings and _/etc/subuid_ again. After a mistake, the old settings stay in force.

*SIGTERM*, *SIGINT*
	End the running trials as _interrupted_, with their data, and exit.

# JOURNAL

Each start, end and refusal is a line on standard error or, under systemd, an entry with these fields:

*HOTASM_ACTION*
	_start_, _end_ or _refuse_.

*HOTASM_UID*, *HOTASM_TRIAL*
	The caller, and the trial or 0.

*HOTASM_PID*, *HOTASM_COMMAND*
	The target, as the caller named it, or 0.

*HOTASM_REASON*
	The event and the backend; how the trial ended; or why the request was refused.

Past 20 refusals a second, those of one user are counted in a single entry each second.

# CAPABILITIES

The systemd unit grants these, and no others:

*CAP_PERFMON*, *CAP_BPF*
	To open events and load the BPF programs.

*CAP_SYS_PTRACE*, *CAP_DAC_READ_SEARCH*, *CAP_CHECKPOINT_RESTORE*
	To open a target's _maps_, _mem_, _root_ and _map_files_ in _/proc_. *ptrace*(2) is never used.

*CAP_SETUID*, *CAP_SETGID*, *CAP_KILL*
	To run the access check and the resolver as a user, and to end them.

*CAP_SYSLOG*
	To name kernel functions.

*CAP_SYS_ADMIN*
	To open events where _kernel.perf_event_paranoid_ is above 2, as on Debian and Ubuntu, and to check access from
	inside a caller's user namespace that another uid owns. Where neither applies, a drop-in can take it away with
	_CapabilityBoundingSet=~CAP_SYS_ADMIN_.

# SEE ALSO

*hotasmctl*(1), *hotasmd.conf*(5), and _administration.md_ and _security.md_ in hotasm's documentation.
