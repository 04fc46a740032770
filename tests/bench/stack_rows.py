"""How many of a JVM's stacks are whole."""

import os
import re
import time

from cost_rows import trial
from harness import CTL, WORKLOADS, java, judge, read, run, target
from peers import async_profiler_record

SECONDS = 15
# A whole stack of a thread that runs Java has one of these, in either profiler's spelling.
ROOTS = re.compile(r"Compile(::|\.)main|(ForkJoinWorkerThread|DelayScheduler)(::|\.)run")


def share_broken(collapsed, is_of_program):
    """The percentage of the program's samples that lack a root, and how many it has."""
    stacks = [line.rsplit(" ", 1) for line in collapsed.splitlines()]
    counts = [(bool(ROOTS.search(stack)), int(count)) for stack, count in stacks if is_of_program(stack)]
    total = sum(count for _, count in counts)
    return 100 * sum(count for is_whole, count in counts if not is_whole) / total, total


def compare(title, command, thread, warm_up):
    """Both profile the same seconds of one JVM. `thread` begins the names of the program's threads."""
    with target(*command, warm_up=warm_up) as pid:
        with async_profiler_record(pid, 499, "threads"), trial(pid, "--stacks", "--frequency", "499"):
            time.sleep(SECONDS)
    # Samples in async-profiler's own signal handler are no part of the program.
    ours = share_broken(
        run(CTL, "report", "--format", "collapsed", "--thread", f"{thread}*"),
        lambda stack: "signalHandler" not in stack,
    )
    theirs = share_broken(read("async-profiler.txt"), lambda stack: stack.startswith(f"[{thread}"))
    print(f"\nBroken stacks of {title}")
    print(f"  async-profiler: {theirs[0]:.2f}% of {theirs[1]}")
    judge(f"hotasm, in % of {ours[1]}", ours[0], round(theirs[0], 2))


def java_stacks():
    compare("javac", java("demo.Compile", "sources"), "main", 10)
    homes = os.environ.get("HOTASM_MORE_JDKS", "").split(":")
    newer = [home for home in homes if home and "virtual" in run(f"{home}/bin/javap", "java.lang.Thread").lower()]
    if not newer:
        print("\nVirtual threads need JDK 21 or later. Name its home in HOTASM_MORE_JDKS.")
        return
    run(f"{newer[-1]}/bin/javac", "-d", "newer", f"{WORKLOADS}/java/newer/Virtual.java", uid=0)
    compare("virtual threads", (f"{newer[-1]}/bin/java", "-cp", "newer", "Virtual"), "ForkJoinPool", 3)
