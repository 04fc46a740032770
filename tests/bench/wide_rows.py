"""What it costs to profile programs that spread their time over thousands of functions or processes."""

import contextlib
import math
import os
import shutil
import socket
import statistics
import time

from builds import on_both
from cost_rows import trial
from harness import CTL, WORKLOADS, alternate, await_idle, column, from_maven, java, javac, judge, our_cpu_ms
from harness import our_peak_mib, process, ratio, read, report, run, show, target, unknown_percent
from peers import async_profiler


def share_of_a_core(pid: str, *flags: str) -> float:
    """Over 10 s, which hold two checkpoints, from 2 s into the trial."""
    with trial(pid, *flags):
        time.sleep(2)
        before, start = our_cpu_ms(), time.monotonic()
        time.sleep(10)
        return (our_cpu_ms() - before) / (time.monotonic() - start) / 10


def compare_cpu(name: str, pid: str, rounds: int) -> dict:
    ways = on_both(plain=lambda: share_of_a_core(pid), stacks=lambda: share_of_a_core(pid, "--stacks"))
    results = alternate(rounds, **ways)
    found = report()
    show(f"Our CPU time on {name} ({found['events'][0]['samples']} samples in 12 s)", "% of a core", results)
    judge("% of the samples [unknown]", unknown_percent(found), 0.5)
    return results


def cpu() -> None:
    with target(*java("demo.Sum"), warm_up=2) as pid:
        results = compare_cpu("a JVM in a loop", pid, 1)
    judge("plain", statistics.median(results["plain"]), 1)
    judge("stacks", statistics.median(results["stacks"]), 3)
    with target(*javac(), warm_up=40) as pid:
        results = compare_cpu("javac", pid, 3)
    ratio(results, "plain", "plain_released", 0.29)
    ratio(results, "stacks", "stacks_released", 0.3)


@contextlib.contextmanager
def database():
    """The H2 server, with a client in another JVM."""
    jar = from_maven("com.h2database:h2:2.3.232")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = ("java", "-Dh2.bindAddress=127.0.0.1", "-cp", jar, "org.h2.tools.Server", "-tcp", "-ifNotExists")
    with process(*command, "-tcpPort", port, ready=b"TCP server running") as server:
        address = f"jdbc:h2:tcp://127.0.0.1:{port}/mem:shop"
        with process("java", "-cp", f"classes:{jar}", "DatabaseLoad", address) as client:
            time.sleep(30)
            yield str(server.pid)
            if client.poll() is not None:
                raise RuntimeError("the database's load ended early")


def install_typescript() -> None:
    run("npm", "--prefix", ".", "install", "--no-audit", "--no-fund", "--ignore-scripts", "typescript@5.9.3", uid=0)


def type_checker():
    install_typescript()
    shutil.copy(f"{WORKLOADS}/type_check.mjs", ".")
    return target(shutil.copy(shutil.which("node"), "./node"), "--perf-basic-prof", "type_check.mjs", warm_up=20)


def build():
    for name in ("split.c", "crowd.c", "waiter.c", "workload.h"):
        shutil.copy(f"{WORKLOADS}/{name}", ".")
    return target("sh", "-c", "echo ready; while gcc -O2 -D_GNU_SOURCE -c split.c crowd.c waiter.c; do :; done")


def wide() -> None:
    for name, start in (("a database server", database), ("TypeScript in Node", type_checker), ("a build", build)):
        with start() as pid:
            results = compare_cpu(name, pid, 2)
        ratio(results, "plain", "plain_released", 1)
        ratio(results, "stacks", "stacks_released", 1)


def churn() -> None:
    def cost(pid, seconds):
        await_idle()
        before = our_cpu_ms()
        with trial(pid):
            time.sleep(seconds)
            # A report waits for a checkpoint, whose cost so counts.
            jobs = len(report()["processes"])
            return our_cpu_ms() - before, our_peak_mib(), jobs

    with target("sh", "-c", "echo ready; while /bin/sleep 0.002; do :; done") as pid:
        results = alternate(1, short=lambda: cost(pid, 10), long=lambda: cost(pid, 100))
    show("10 s and 100 s of short processes", "jobs", column(results, 2))
    show("Our CPU time", "ms", column(results, 0))
    ratio(column(results, 0), "long", "short", 11)
    show("Our memory", "MiB", column(results, 1))
    (_, short_mib, short_jobs), (_, long_mib, long_jobs) = results["short"] + results["long"]
    judge("bytes for each further job", (long_mib - short_mib) * 2**20 / (long_jobs - short_jobs), None)


def lost_percent(times: dict, name: str) -> tuple[float, float]:
    """The median slowdown against the unprofiled turn of the same round, and half of its 95% interval."""
    losses = sorted(100 * (1 - bare / profiled) for bare, profiled in zip(times["bare"], times[name]))
    middle, spread = len(losses) // 2, math.ceil(0.98 * math.sqrt(len(losses)))
    return losses[middle], (losses[middle + spread] - losses[middle - spread]) / 2


def turns_under_profilers(child, hertz: int, rounds: int) -> dict:
    """The ns of each turn, with no profiler and with each. Both keep what they have learned from turn to turn."""
    pid = str(child.pid)

    def turn():
        child.stdin.write(b"1\n")
        return int(child.stdout.readline())

    def under_hotasm():
        run(CTL, "resume")
        elapsed_ns = turn()
        run(CTL, "pause")
        return elapsed_ns

    def under_async_profiler():
        # Its "cpu" falls back on a timer that fires no more often than the kernel's tick.
        async_profiler(pid, f"resume,event=cpu-clock,alluser,interval={10**9 // hertz},loglevel=error")
        elapsed_ns = turn()
        async_profiler(pid, "stop,file=/dev/null")
        return elapsed_ns

    with trial(pid, "--stacks", "--frequency", str(hertz), "--paused"):
        times = alternate(rounds, hotasm=under_hotasm, bare=turn, async_profiler=under_async_profiler)
    async_profiler(pid, f"dump,collapsed,file={os.getcwd()}/turns.txt")
    theirs = sum(int(line.rsplit(" ", 1)[1]) for line in read("turns.txt").splitlines())
    print(f"\nThe total cost of javac's stacks at {hertz} Hz, in % of a core")
    print(f"  samples: hotasm {report()['events'][0]['samples']}, async-profiler {theirs}")
    return times


def total_cost() -> None:
    """A few percent drown in a machine's drift, so one JVM does the same short piece of work under each in turn."""
    for hertz, rounds in ((1001, 301), (10000, 61)):
        with process(*java("demo.CompileInTurns", "turns")) as child:
            child.stdin.write(b"53000\n")
            time.sleep(40)
            own = share_of_a_core(str(child.pid), "--stacks", "--frequency", str(hertz))
            child.stdout.readline()
            times = turns_under_profilers(child, hertz, rounds)
        ours, theirs = lost_percent(times, "hotasm"), lost_percent(times, "async_profiler")
        print(f"  hotasm: {ours[0]:.1f} +- {ours[1]:.1f} lost, and {own:.1f} of its own")
        print(f"  async-profiler: {theirs[0]:.1f} +- {theirs[1]:.1f} lost, which includes its own")
        judge("hotasm / async-profiler", (ours[0] + own) / theirs[0], 1)
