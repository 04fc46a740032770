"""perf, which runs as root, and async-profiler."""

import contextlib
import functools
import os
import signal
import socket
import subprocess
import time
import zipfile

from harness import from_maven, wait_for

TUNED = ("-e", "cpu-clock:u", "--no-bpf-event", "-B", "-N")
REPORT = ("perf", "report", "--stdio", "-i", "perf.data")
ANNOTATE = ("perf", "annotate", "--stdio", "-i", "perf.data")


@contextlib.contextmanager
def perf_record(pid, *flags, output="perf.data"):
    """Leaving the block stops it, and waits until it has ended."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink("perf.data")
    with subprocess.Popen(["perf", "record", "-q", "-o", output, *flags, "-p", pid]) as perf:
        try:
            yield
        finally:
            perf.send_signal(signal.SIGINT)


def perf_for(seconds, pid, *flags):
    """Returns when it was told to stop."""
    with perf_record(pid, *flags):
        time.sleep(seconds)
        return time.monotonic()


@functools.cache
def async_profiler_library():
    with zipfile.ZipFile(from_maven("tools.profiler:async-profiler:4.1")) as jar:
        return os.path.abspath(jar.extract("linux-x64/libasyncProfiler.so"))


def async_profiler(pid, command):
    """Does what its launcher does, which Maven Central does not have: attaches to the JVM, and loads the library."""
    path = f"/tmp/.java_pid{pid}"
    if not os.path.exists(path):
        with open(f"/tmp/.attach_pid{pid}", "w") as trigger:
            os.kill(int(pid), signal.SIGQUIT)
            wait_for("the JVM to listen", lambda: os.path.exists(path))
            os.unlink(trigger.name)
    with socket.socket(socket.AF_UNIX) as jvm:
        jvm.connect(path)
        jvm.sendall("\0".join(["1", "load", async_profiler_library(), "true", command, ""]).encode())
        answer = jvm.makefile().read()
    if answer.split()[-1] != "0":
        raise RuntimeError(f"async-profiler: {answer}")


@contextlib.contextmanager
def async_profiler_record(pid, hertz, *options):
    """Leaving the block writes the collapsed stacks to async-profiler.txt."""
    async_profiler(pid, ",".join([f"start,event=cpu,interval={10**9 // hertz},loglevel=error", *options]))
    try:
        yield
    finally:
        async_profiler(pid, ",".join([f"stop,collapsed,file={os.getcwd()}/async-profiler.txt", *options]))
        os.unlink(f"/tmp/.java_pid{pid}")
