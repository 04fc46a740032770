"""How long a user waits."""

import os
import re
import shutil
import signal
import statistics
import subprocess
import time

from builds import on_both
from harness import CTL, OTHER_USER, USER, WORKLOADS, alternate, column, ids, java, judge, milliseconds, our_processes
from harness import await_idle, ratio, read, run, show, target, wait_for
from peers import ANNOTATE, REPORT, TUNED, async_profiler_library, async_profiler_record, perf_for

# So that nothing is still warm from the last run.
COOL_DOWN_SECONDS = 1.5


def against_release(results):
    for name in results:
        if f"{name}_released" in results:
            ratio(results, name, f"{name}_released", 1)


def start_and_stop(pid, cool_down=COOL_DOWN_SECONDS):
    time.sleep(cool_down)
    return milliseconds(CTL, "start", "--pid", pid), milliseconds(CTL, "stop")


def perf_to_first_sample(pid, *flags):
    time.sleep(COOL_DOWN_SECONDS)
    began = time.monotonic()
    perf_for(0.7, pid, "-k", "CLOCK_MONOTONIC", *flags)
    return 1000 * (float(run("perf", "script", "-F", "time", "-i", "perf.data", uid=0).split(":")[0]) - began)


def async_profiler_start():
    async_profiler_library()
    with target(*java("demo.Sum")) as pid:
        time.sleep(COOL_DOWN_SECONDS)
        began = time.monotonic()
        with async_profiler_record(pid, 1001):
            return 1000 * (time.monotonic() - began)


def start():
    with target("./split") as pid:
        results = alternate(
            9,
            **on_both(hotasm=lambda: start_and_stop(pid)[0]),
            perf=lambda: perf_to_first_sample(pid),
            perf_tuned=lambda: perf_to_first_sample(pid, *TUNED),
        )
    results |= alternate(3, async_profiler=async_profiler_start)
    with target("./crowd", "5000", "never") as pid:
        results |= alternate(5, **on_both(hotasm_5000_threads=lambda: start_and_stop(pid)[0]))
    show("From the command until sampling is on", "ms", results)
    ratio(results, "hotasm", "perf", 0.1)
    ratio(results, "hotasm", "perf_tuned")
    ratio(results, "hotasm", "async_profiler")
    against_release(results)


def our_stop(*command):
    with target(*command) as pid:
        run(CTL, "start", "--pid", pid)
        time.sleep(5)
        return milliseconds(CTL, "stop", "--report")


def perf_stop(*flags):
    """Tuned, it is also told which one function to annotate."""
    with target("./split") as pid:
        stopped = perf_for(5, pid, *flags)
        run(*REPORT, uid=0)
        run(*ANNOTATE, *(["seventy"] if flags else []), uid=0)
        return 1000 * (time.monotonic() - stopped)


def stop():
    results = alternate(9, **on_both(hotasm=lambda: our_stop("./split")))
    results |= alternate(5, perf=perf_stop, perf_tuned=lambda: perf_stop(*TUNED))
    results |= alternate(3, **on_both(hotasm_5000_threads=lambda: our_stop("./crowd", "5000", "never")))
    show("From the stop of 5 s on a C program until its instructions are shown", "ms", results)
    ratio(results, "hotasm", "perf", 0.05)
    ratio(results, "hotasm", "perf_tuned", 0.5)
    against_release(results)


def run_jmh(*profiler):
    """The milliseconds from the last iteration's score to the end of the report, and those of the whole run."""
    command = ["java", "-Djmh.ignoreLock=true", "-cp", "jmh/target/benchmarks.jar:hotasm-jmh.jar"]
    command += ["org.openjdk.jmh.Main", "Bench.sum", "-wi", "3", "-w", "1", "-i", "4", "-r", "1", *profiler]
    began = measured = reported = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **ids(USER)) as jmh:
        for line in jmh.stdout:
            if re.match(r"Iteration +4:", line):
                measured = reported = time.monotonic()
            elif "[Distribution by Source]" in line:
                reported = time.monotonic()
    if jmh.returncode != 0 or (profiler and reported == measured):
        raise RuntimeError(f"no report from {profiler}")
    return 1000 * (reported - measured), 1000 * (time.monotonic() - began)


def async_profiler_stop():
    with target(*java("demo.Sum")) as pid:
        with async_profiler_record(pid, 1001):
            time.sleep(5)
            began = time.monotonic()
        return 1000 * (time.monotonic() - began)


def jvm():
    shutil.copytree(os.path.join(WORKLOADS, "jmh"), "jmh")
    run("mvn", "-q", "-f", "jmh", "package", uid=0)
    waits = alternate(9, **on_both(hotasm=lambda: our_stop(*java("demo.Sum"))))
    results = alternate(
        3,
        async_profiler=lambda: (async_profiler_stop(),),
        plugin=lambda: run_jmh("-prof", "hotasm"),
        perfasm=lambda: run_jmh("-prof", "perfasm:events=cpu-clock"),
        no_profiler=run_jmh,
    )
    waits |= column({name: results[name] for name in ("perfasm", "async_profiler")}, 0)
    show("From the end of measuring a JVM until the report; async-profiler's has no instructions", "ms", waits)
    ratio(waits, "hotasm", "perfasm", 0.02)
    against_release(waits)

    whole = column({name: results[name] for name in ("plugin", "perfasm", "no_profiler")}, 1)
    show("A whole JMH run", "ms", whole)
    plugin, perfasm, bare = map(statistics.median, whole.values())
    judge("added by the plugin / by perfasm", (plugin - bare) / (perfasm - bare), 0.05)


def threads():
    with target(*java("demo.Rest", "200")) as pid:
        ours = on_both(hotasm=lambda: milliseconds(CTL, "threads", "--pid", pid))
        results = alternate(21, **ours, jstack=lambda: milliseconds("jstack", pid))
    show("The stacks of 200 Java threads", "ms", results)
    ratio(results, "hotasm", "jstack", 0.2)
    against_release(results)


def flood():
    def usual():
        return start_and_stop(pid, 0.1)

    def flooded():
        with target("./flood", os.environ["HOTASM_SOCKET"], "250", uid=OTHER_USER):
            return start_and_stop(pid, 0.3)

    def sandboxed_resolvers():
        return [pid for pid in our_processes() if "Seccomp:\t2" in read(f"/proc/{pid}/status")]

    with target("./waiter", "100", "10000") as pid, target("./waiter", "100", "10000", uid=OTHER_USER) as other:
        await_idle()
        run(CTL, "start", "--pid", other, uid=OTHER_USER)
        wait_for("the resolver", sandboxed_resolvers)
        os.kill(int(sandboxed_resolvers()[-1]), signal.SIGSTOP)
        results = alternate(31, usual=usual, flooded=flooded)
        time.sleep(3)
        run(CTL, "stop", uid=OTHER_USER)
    for index, command in enumerate(("start", "stop")):
        show(f"{command}, while another user floods the socket and reads no reply", "ms", column(results, index))
        ratio(column(results, index), "flooded", "usual", 2)
