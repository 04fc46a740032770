hotasmctl(1)

# NAME

hotasmctl - show which instructions of a running program are hot

# SYNOPSIS

*hotasmctl start --pid* _pid_... [_record flags_]++
*hotasmctl stop* [_trial_] [*--report*] [*-o* _file_] [_view flags_]++
*hotasmctl run* [_record flags_] [_view flags_] *--* _command_...

# DESCRIPTION

*hotasmctl* has *hotasmd*(8) sample your processes, and lists their hottest code instruction by instruction, with
source lines: native code, any HotSpot JVM, Node, and JIT code with a perf map or a jitdump. With *--stacks*, it also
shows the functions and lines of CPython. A JVM, Node and Python need no flag.

A _trial_ is one recording, named by its id or its *--name*. Left out, it is *HOTASM_TRIAL*, or else your only running
trial or your latest. A _pid_ may be the name of your only process of that name. A _time_ is _2_, _1.5s_, _500ms_ or
_3m_.

# COMMANDS

*start* *--pid* _pid_...
	Start a trial and print its id. With *--report* or *-o*, wait for its end. *--tree* adds the descendants that
	exist, *--tid* takes single threads, *--attached* stays until standard input ends, and *--dry-run* only checks.
	*--control* is *--attached*, and obeys the lines _mark name_, _pause_ and _resume_, with the answer _ok_ or _failed_.

*start* *--all*, *start* *--cgroup* _path_
	For root: sample every process of the machine, or of a v2 cgroup and those below it, present and later. _path_ is
	the cgroup's directory, or its path in _/proc/PID/cgroup_. *top* takes both too. They do not go with *--tid*,
	*--count* or the event *wall*.

*stop* [_trial_]
	End a trial. *--report* prints the report, and *-o* _file_ saves the profile. It can be repeated.

*run* *--* _command_...
	Profile a command and all that it starts, even with no daemon, and exit with its status.

*mark* _name_ [_trial_]
	Begin a phase: samples from now on belong to it. A name has at most 64 bytes, and may recur.

*pause* [_trial_], *resume* [_trial_]
	Switch sampling and counting off and on. Paused time is left out of the profile and of *--duration*.

*report* [_trial_ | _file_]
	Show a trial, running or ended, or a saved profile.

*list* [*--all*], *status* [_trial_], *rm* _trial_...
	List, show and remove trials. *--all* is for root.

*threads* *--pid* _pid_
	Show each thread's state, CPU time and stack, without stopping any. In a JVM, also show the locks that they
	wait for, their holders, and deadlocks.

*top* *--pid* _pid_
	Show the hottest methods, live. Tab shows the processes, and the containers.

*push* *--to* _url_ *--pid* _pid_...
	Sample until it is ended or its target is gone, and send each interval's profile to a store. It takes the record
	flags, *--tree*, *--tid*, *--all* and *--cgroup*. Its defaults are _cpu-clock_ at 19 Hz with stacks, and it
	records no command lines.

*compare* [*--runs* _n_] [*--warmup* _n_] '_command a_' '_command b_'
	Run two shell commands in turn, 5 times each after 1 warm-up, even with no daemon. Say whether the second costs
	more, and which methods, lines and instructions account for that. *-o* _folder_ saves the profiles.

*diff* _before_ _after_, *diff --before* _run_... *--after* _run_...
	The same for trials, files or folders of them.

*jmh* _benchmarks.jar_ [_arguments_]
	Run JMH with *-prof hotasm*.

*doctor* [*--pid* _pid_]
	Say what this machine can and cannot do, and how to mend it. With *--pid*, also what can be read of that
	process, its JavaScript and Python included.

Each takes *--socket* _path_, and *--help*, which gives its defaults and examples.

# RECORD FLAGS

*--event* _a_,_b_
	What to sample, in perf's spelling; _wall_ samples waiting threads too.

*--frequency* _hz_, *--period* _n_
	How often.

*--delay* _time_, *--duration* _time_
	When.

*--keep* _time_
	For *start* and *run*: hold only the last _time_, of at least 1s, and so have no limit on the length. *report*
	shows or saves that window while the trial goes on.

*--paused*
	For *start* and *run*: sample nothing until *resume*.

*--count* _a_,_b_
	Count these events beside the sampling, as *perf stat* does.

*--stacks*, *--stack-bytes* _n_
	Record callers, from a copy of so much of the stack; 60K is the default and the most. Python's functions, and
	those that a JVM or Node interprets, show only with it.

*--whole-code*
	Keep every sampled function whole. Without it, a profile with more than 1 MiB of sampled code keeps only the
	instructions near the samples of methods that have under 0.1% of them.

*--backend* auto|perf|bpf, *--name* _name_
	How to sample, and what to call the trial.

*--no-command-lines*
	Leave the processes' arguments out. Without it, a saved profile holds them.

# VIEW FLAGS

*--format* text|json|html|pprof|collapsed|trace, *--report-to* _file_
	The form of the output, and where it goes. _trace_ is a timeline of the processes, for Perfetto. *diff* and
	*compare* have _text_, _json_, _html_ and _markdown_, which fits a comment on a pull request. Their page has a
	differential flame graph, which needs *--stacks*, and the aligned listings of up to 20 methods.

*--show* _section_,...
	The sections of a text report: _regions_ and _tables_ (the default); _source_, your own functions line by line;
	_loops_; _tree_, the call tree, which needs *--stacks*; and _processes_, each with its command line and times.

*--full-names*
	Do not shorten names, or cut them to fit the terminal.

*--from* _time_, *--to* _time_, *--thread* _tid_|_name_, *--process* _pid_|_name_
	Which samples count. Times leave out pauses.

*--last* _time_
	Only the samples of that long before the profile's end.

*--phase* _name_
	Only that phase, or those that match a pattern. *diff* and *compare* take one for both sides, or one for each.
	With two, *diff* needs only one trial.

*--container* _name_
	Only the processes of that container or systemd unit, in a trial of *--all* or *--cgroup*.

*--hot-threshold* _share_, *--method* _pattern_, *--top* _n_
	Which regions, functions and calls are listed, and how many rows each table has. With *--show tree*, *--method*
	gives callers and callees. *--method* also finds inlined methods, and adds each compilation's inline tree, and for
	Java its recompilations and traps.

*--source*, *--syntax* att|intel, *--context* _n_, *--jumps* none|inside|leaving|all
	What a listing shows. *--syntax* is for x86 only. The text of aarch64 instructions needs LLVM 15 or later.

*--source-root* _dir_
	A directory that holds your own code, in place of the current one. It can be repeated. Source text is read from
	nowhere else: links that lead out of it are not followed, and hidden files below it are not read. A JavaScript file
	there that has a source map gets the lines of its source, such as TypeScript.

*--symbols* _file_|_dir_
	Add names, lines and inlining from an unstripped program or a debug file, or from those below a directory, if
	the build id matches. It can be repeated. With *-o*, the profile is saved with what was found.

*--pprof-names* perf|pyroscope
	How the pprof format spells events: _cpu-clock_ and _page-faults_, or _cpu_ and _page\_faults_.

*--merge-margin* _bytes_, *--too-big* _lines_
	The widest gap in a region, and the longest region that is printed.

*--counts* percent|raw|norm, *--operations* _n_
	Shares, samples, or events per operation.

# DIFF FLAGS

*--fail-slower* _percent_
	Exit with 3 if the cost grew by more than this, and by more than the noise. The cost is the first event's total
	for each run or operation.

*--operations* _a_,_b_
	How much work a run of each side did. It gives a cost to profiles that are not whole runs.

*--fail-above* _points_
	Exit with 3 if a method's share of the samples grew by more than this. It is not a test of speed: a share also
	grows when the rest gets faster, and none does when everything gets slower.

*--method* _pattern_
	The method whose two versions are aligned, in place of the one that changed most.

# PUSH FLAGS

*--to* _url_, *--protocol* otlp|pyroscope
	The store's base URL, and what it takes. A user and a password in the URL are sent by basic authentication.

*--every* _time_
	The length of an interval, from 100ms to 10m; 10s by default.

*--service* _name_, *--label* _key_=_value_
	What the store files the profiles under. *--label* can be repeated.

*--header* _name_:_value_, *--header-file* _file_
	HTTP headers. The flag can be repeated. The file has one a line, and keeps a secret out of *ps*(1).

*--ca-file* _file_
	Trust the authorities in this PEM file, in place of the system's.

*--timeout* _time_, *--queue* _bytes_
	The time for each request and for all that is left at the end (10s), and how much may wait for the store (16M).

# ENVIRONMENT

*HOTASM_SOCKET*, *HOTASM_TRIAL*
	The daemon's socket and the trial, where none is named. *run* and *compare* set them for their command.

*HOTASM_TIMEOUT*
	How long to wait for a daemon that has gone away or does not answer; 20s if unset. A start or a stop gets its own
	time on top.

*DEBUGINFOD_URLS*
	Servers that a report asks for the symbols of sampled code that lacks names or lines.

*DEBUGINFOD_MAXTIME*, *DEBUGINFOD_TIMEOUT*, *DEBUGINFOD_MAXSIZE*
	The seconds for all fetches (30), the seconds that a server may stall (10), and the bytes of one file (2 GiB).

*OTEL_EXPORTER_OTLP_ENDPOINT*, *OTEL_EXPORTER_OTLP_HEADERS*, *OTEL_EXPORTER_OTLP_CERTIFICATE*
	For *push* with OTLP, the defaults of *--to*, *--header* and *--ca-file*. The headers are _name_=_value_ with
	commas between, and their values are percent-encoded.

*OTEL_SERVICE_NAME*
	The default of *--service*.

*HOTASM_PAGER*, *PAGER*, *NO_COLOR*
	How a report is shown on a terminal.

# EXIT STATUS

0 when done, also with warnings; 1 on failure; 2 for wrong usage; 3 past *--fail-slower* or *--fail-above*. *run*
exits with the command's status, or with 125 if it fails itself. *compare* exits with the status of a command that fails.
*push* exits with 1 if its last request did not arrive.

# EXAMPLE

```
hotasmctl start --pid java
hotasmctl stop --report
hotasmctl run --stacks --show source,tree -- ./app
hotasmctl run --show processes -- make -j8
hotasmctl compare --fail-slower 5 './old input' './new input'
```

# SEE ALSO

*hotasmd*(8), and _usage.md_, _reports.md_, _page.md_, _comparing.md_, _fleet.md_, _runtimes.md_, _java.md_ and _jmh.md_ in
hotasm's documentation.
