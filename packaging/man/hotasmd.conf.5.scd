hotasmd.conf(5)

# NAME

hotasmd.conf - the settings and limits of hotasmd

# DESCRIPTION

The file is _/etc/hotasmd.conf_, or _etc/hotasmd.conf_ under the prefix of an installation from source. It need not
exist. Each line is _name = value_, and *#* begins a comment. Sizes take *B*, *K*, *M*, *G* and *T*, in powers of 1024, and
times *ms*, *s*, *min*, *h*, *d*, *w*, *month* and *y*. A mistake is reported with its line.

These are ambiguous: a time or an amount of storage with no unit; *M* in a time, and *m* in *storage-age*; a number
such as _1.500_; and text after a section's title. A reload and *--check-config* refuse them. A daemon that starts with
one logs it, reads it as seconds, bytes, minutes or decimals, and removes no stored trial until it is corrected.

A section *[user* _name_*]*, with a name or a uid, gives that user other values for all but *group* and the limits of
the machine. A subordinate uid in _/etc/subuid_ counts as its owner.

Past a limit, a request is refused with the limit's name, or the trial ends as _limit_ with its data. A reload applies
the limits of the machine and of each user at once; a running trial keeps its own.

# ACCESS

*group* =
	If set, only root and the members of this group are served. A process has the groups that it had when it
	connected.

*kernel* = time
	_time_ counts samples in the kernel as _[kernel]_, _names_ adds function names, and _off_ drops them. Root always
	gets names.

*read-memory* = auto
	Whether the resolver may read the target's memory: _on_, _off_, or _auto_, which is on unless Yama's
	_ptrace_scope_ is 2 or more. Without it, perf-map code has no bytes, Java, JavaScript and Python no names, and a
	waiting thread no callers. _off_ also keeps command lines out of profiles.

# LIMITS OF THE MACHINE

*trials* = 128
	Running at once. Root can always start one, whatever this, *memory* and the limits of each user say.

*storage* = 32G
	Of all trials on the disk, and never more than three quarters of what they take plus what the file system has free.
	A user may grow into half of what the others leave. Past that, their own oldest trials make room for their new
	ones, and then their running trial ends. No trial is removed for another user's, or because this limit has
	fallen. Root is not held to it.

*memory* = 25%
	Of all running trials, as a size or a share of the RAM: their rings, and the anonymous memory of their samplers and
	resolvers, measured three or four times a second. Past it, the largest trial of the user who has the most ends;
	past twice as much, it does so with only its last checkpoint.

*samples-per-second* = 500000
	Of all trials. Each may take what the others leave, and at least an equal share by user and then by trial. Past
	that, its frequency is halved as often as it takes, with a warning. At least 100.

*request-size* = 64K
	From 256 to 1M.

# LIMITS OF EACH USER

*connections-per-user* = 256
	Open at once.

*requests-per-second* = 1000
	On average; two seconds' worth can come at once. A connection counts as its first request, and a request counts
	once more for each 0.2 ms that it takes the daemon.

*trials-per-user* = 32
	Running at once; 0 bars the user.

*threads-per-user* = 65536
	Alive in all their running trials.

*memory-per-user* = 12.5%
	As *memory*; at least 8M.

*storage-per-user* = 1G++
*stored-trials-per-user* = 10000++
*storage-age* = 7d
	The oldest trials that have ended go first, and *hotasmctl list* says so.

# LIMITS OF EACH TRIAL

*trial-length* = 1h
	With the delay and the pauses. For a trial with *--keep*, the most that it may keep.

*keep-trial-length* = unlimited
	How long a trial with *--keep* may run, as those of *top* and *push* are too. At least 1s.

*events* = 8
	At most 8. A trial may sample this many, and count as many again with *--count*.

*frequency* = 20000
	In Hz, shared by a trial's events; at most 100000. A higher one is clamped, with a warning.

*threads* = 16384++
*processes* = 4096++
*mappings* = 1000000
	Alive at once. A trial with *--all* or *--cgroup* has no limit on threads, and past *processes* it forgets the idle
	ones and goes on.

*resolver-memory* = 2G
	At least 8M. A trial ends at two thirds of it, which leaves room to write its profile.

*perf-map-entries* = 20000000
	In one perf map or jitdump, which may be up to 4 GiB. Past it, the file names nothing.

*name-length* = 64K
	From 16 to 1M. A longer name is cut, and ends in "...".

*stack-bytes* = 60K++
*frames* = 1024
	At most those. A deeper stack is _[truncated]_.

# EXAMPLE

```
group = profilers
trial-length = 15m

[user builder]
trials-per-user = 64
kernel = names
```

# SEE ALSO

*hotasmd*(8), *hotasmctl*(1)
