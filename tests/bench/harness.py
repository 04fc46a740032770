"""What every row needs: running things as an ordinary user, counting our processes, and printing."""

import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import time

HERE = os.path.dirname(os.path.abspath(__file__))
WORKLOADS = os.path.join(HERE, "..", "workloads")
USER, OTHER_USER = 61001, 61002
CTL = "./hotasmctl"
DAEMON = []  # its pid, once it runs


def ids(uid):
    return {"user": uid, "group": uid, "extra_groups": []}


def run(*command, uid=USER):
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace", **ids(uid)).stdout


def milliseconds(*command, uid=USER):
    start = time.monotonic()
    run(*command, uid=uid)
    return 1000 * (time.monotonic() - start)


def time_and_memory(*command, uid=USER):
    """The milliseconds that a command takes, its peak in MiB, and its output."""
    start = time.monotonic()
    output = run("/usr/bin/time", "-o", f"peak.{uid}", "-f", "%M", *command, uid=uid)
    return 1000 * (time.monotonic() - start), int(read(f"peak.{uid}")) / 1024, output


def read(path):
    with open(path) as file:
        return file.read()


def wait_for(what, condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)


@contextlib.contextmanager
def process(*command, uid=USER, ready=b"ready\n"):
    """A workload that has printed a line which begins with `ready`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, preexec_fn=os.setpgrp, **pipes, **ids(uid)) as child:
        try:
            child.ready_line = next((line for line in child.stdout if line.startswith(ready)), None)
            if child.ready_line is None:
                raise RuntimeError(f"{command} ended before it was ready")
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"/tmp/perf-{child.pid}.map")


@contextlib.contextmanager
def target(*command, uid=USER, warm_up=0):
    with process(*command, uid=uid) as child:
        time.sleep(warm_up)
        yield str(child.pid)


def java(*arguments):
    return "java", "-cp", "classes", *arguments


def javac():
    return java("demo.Compile", "sources", "3600")


def from_maven(artifact):
    """The name of its jar."""
    run("mvn", "-q", "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=.", uid=0)
    return "-".join(artifact.split(":")[1:]) + ".jar"


def report(*source):
    return json.loads(run(CTL, "report", *source, "--format", "json"))


def unknown_percent(found):
    nameless = sum(row["samples"][0] for row in found["methods"] if row["method"] == "[unknown]")
    return 100 * nameless / found["events"][0]["samples"]


def our_processes():
    """The service, its samplers, and their access checks and resolvers."""
    pids = list(DAEMON)
    for pid in pids:
        pids += read(f"/proc/{pid}/task/{pid}/children").split()
    return pids


def await_idle():
    wait_for("the helpers to end", lambda: not read(f"/proc/{DAEMON[0]}/task/{DAEMON[0]}/children"))


def status_field(pid, name):
    return int(re.search(rf"(?m)^{name}:\s+(\d+)", read(f"/proc/{pid}/status"))[1])


def cpu_ms(pids):
    """By each process's CPU clock, which counts all its threads. This is how clock_getcpuclockid() numbers it."""
    return sum(time.clock_gettime_ns(~int(pid) << 3 | 2) for pid in pids) / 1e6


def our_cpu_ms():
    return cpu_ms(our_processes())


def our_peak_mib():
    return peak_mib(our_processes())


def peak_mib(pids):
    """With perf's rings, which the kernel does not count as resident."""
    total = 0
    for pid in pids:
        rings = re.findall(r"(?m)^(\w+)-(\w+) .*\[perf_event\]$", read(f"/proc/{pid}/maps"))
        total += 1024 * status_field(pid, "VmHWM") + sum(int(end, 16) - int(start, 16) for start, end in rings)
    return total / 2**20


def alternate(rounds, **ways):
    """Runs the ways in turn. Each gives a number or a tuple of numbers; the result has the lists of those."""
    results = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            results[name].append(way())
    return results


def column(results, index):
    return {name: [value[index] for value in values] for name, values in results.items()}


def show(title, unit, results):
    print(f"\n{title}")
    for name, values in results.items():
        print(f"  {name:24} {statistics.median(values):10.2f} {unit} ({min(values):.2f} to {max(values):.2f})")


def judge(what, value, most):
    verdict = "" if most is None else f", {'within' if value <= most else 'MISSES'} the target of {most}"
    print(f"  {what}: {value:.3g}{verdict}", flush=True)


def ratio(results, ours, theirs, most=None, of=""):
    value = statistics.median(results[ours]) / statistics.median(results[theirs])
    judge(f"{of} {ours} / {theirs}".strip(), value, most)
