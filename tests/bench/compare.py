#!/usr/bin/env python3
"""Runs hotasm and its peers in turn, and prints medians, spreads and ratios. Usage: compare.py BUILD-DIR [ROW...]"""

import contextlib
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time

WORKLOADS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "workloads")
USER = ["setpriv", "--reuid", "61001", "--regid", "61001", "--clear-groups"]
CTL = [*USER, "./hotasmctl"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout


def milliseconds(*command):
    start = time.monotonic()
    run(*command)
    return 1000 * (time.monotonic() - start)


@contextlib.contextmanager
def target(*command):
    with subprocess.Popen([*USER, *command], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield str(process.pid)
        finally:
            process.kill()


def compare(title, unit, rounds, **ways):
    """The first way is ours."""
    results = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            results[name].append(way())
    ours = statistics.median(next(iter(results.values())))
    print(title)
    for name, values in results.items():
        median = statistics.median(values)
        print(f"  {name:10} {median:12.1f} {unit} ({min(values):.1f} to {max(values):.1f}), ratio {ours / median:.4f}", flush=True)


def our_stop(*command):
    with target(*command) as pid:
        run(*CTL, "start", "--pid", pid)
        time.sleep(5)
        return milliseconds(*CTL, "stop", "--report")


def perf_stop():
    with target("./split") as pid:
        with subprocess.Popen(["perf", "record", "-q", "-o", "perf.data", "-p", pid], stderr=subprocess.DEVNULL) as perf:
            time.sleep(5)
            start = time.monotonic()
            perf.send_signal(signal.SIGINT)
        run("perf", "report", "--stdio", "-i", "perf.data")
        run("perf", "annotate", "--stdio", "-i", "perf.data")
        return 1000 * (time.monotonic() - start)


def stop():
    compare("stop --report after 5 s", "ms", 3, c=lambda: our_stop("./split"), perf=perf_stop,
            jvm=lambda: our_stop("java", "-cp", "classes", "demo.Sum"))


def attach():
    def start(pid):
        spent = milliseconds(*CTL, "start", "--pid", pid)
        run(*CTL, "stop")
        return spent

    with target("./crowd", "5000", "never") as many, target("./waiter", "1000", "1000") as few:
        compare("start", "ms", 5, threads_5000=lambda: start(many), threads_2=lambda: start(few))


def threads():
    with target("java", "-cp", "classes", "demo.Rest", "200") as pid:
        compare("stacks of 200 Java threads", "ms", 9, hotasm=lambda: milliseconds(*CTL, "threads", "--pid", pid),
                jstack=lambda: milliseconds(*USER, "jstack", pid))


def stacks():
    def ours(pid):
        run(*CTL, "start", "--pid", pid, "--stacks", "--backend", "bpf", "--frequency", "10000", "--duration", "60", "-o", "saved")
        print(" ", json.loads(run(*CTL, "report", "saved", "--format", "json"))["events"])
        return os.path.getsize("saved") / 1024

    def perf(pid):
        run("perf", "record", "-q", "-o", "perf.data", "-F", "10000", "--call-graph", "dwarf", "-p", pid, "--", "sleep", "60")
        return os.path.getsize("perf.data") / 1024

    def on_target(way):
        with target("./callback") as pid:
            return way(pid)

    compare("profile of 60 s at 10 kHz with stacks", "KiB", 1, hotasm=lambda: on_target(ours), perf=lambda: on_target(perf))


def jmh():
    shutil.copytree(os.path.join(WORKLOADS, "jmh"), "jmh")
    run("mvn", "-q", "-f", "jmh", "package")
    java = ["java", "-Djmh.ignoreLock=true", "-cp", "jmh/target/benchmarks.jar:hotasm-jmh.jar", "org.openjdk.jmh.Main"]

    def way(*profiler):
        start = time.monotonic()
        text = run(*USER, *java, "Bench.sum", "-wi", "3", "-w", "1", "-i", "4", "-r", "1", *profiler)
        hottest = re.search(r"Hottest Methods.*\n(.*)", text)
        print(" ", *profiler, re.findall(r"(?m)^Bench.sum .*", text)[0].split()[-4:], hottest[1] if hottest else "")
        return 1000 * (time.monotonic() - start)

    compare("JMH, 7 s of iterations", "ms", 3, hotasm=lambda: way("-prof", "hotasm"), none=way,
            perfasm=lambda: way("-prof", "perfasm:events=cpu-clock"))


def main(build, *rows):
    with tempfile.TemporaryDirectory(prefix="hotasm-bench.") as directory:
        os.chmod(directory, 0o777)
        for name in ("hotasmctl", "hotasmd", "hotasm-sampler", "hotasm-resolver", "hotasm-jmh.jar"):
            shutil.copy(os.path.join(build, name), directory)
        os.chdir(directory)
        os.environ.update(HOTASM_SOCKET=f"{directory}/socket", HOTASMCTL=f"{directory}/hotasmctl")
        for name in ("split.c", "crowd.c", "waiter.c", "callback.cc"):
            run("g++" if name.endswith("cc") else "gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", name.split(".")[0], f"{WORKLOADS}/{name}")
        run("javac", "-d", "classes", *(f"{WORKLOADS}/java/demo/{name}.java" for name in ("Sum", "Rest")))
        with subprocess.Popen(["./hotasmd", "--socket", "socket", "--state-dir", "state"], stderr=subprocess.DEVNULL) as daemon:
            try:
                while not os.path.exists("socket"):
                    time.sleep(0.01)
                for row in (stop, attach, threads, stacks, jmh):
                    if not rows or row.__name__ in rows:
                        row()
            finally:
                daemon.terminate()


main(*sys.argv[1:])
