#!/usr/bin/env python3
"""Runs hotasm and its peers in turn, and prints medians, spreads and ratios. Usage: run.py BUILD-DIR [ROW...]"""

import os
import shutil
import subprocess
import sys
import tempfile

from cost_rows import cpu, idle, mappings, pause
from gate_rows import gate
from harness import DAEMON, HERE, WORKLOADS, run, wait_for
from page_rows import page
from size_rows import large, long, perf_map, stacks
from stack_rows import java_stacks
from view_rows import views
from wait_rows import flood, jvm, start, stop, threads

IN_ORDER = (pause, start, stop, jvm, threads, cpu, long, stacks, java_stacks, perf_map, mappings, large, views)
IN_ORDER += (page, gate, flood, idle)
ROWS = {row.__name__: row for row in IN_ORDER}


def build_workloads():
    for name in ("split", "crowd", "waiter", "jit", "flood", "behave", "gate"):
        run("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", name, f"{WORKLOADS}/{name}.c", uid=0)
    run("gcc", "-O2", "-g", "-o", "pause", f"{HERE}/workloads/pause.c", uid=0)
    run("g++", "-O2", "-g", "-o", "callback", f"{WORKLOADS}/callback.cc", uid=0)
    sources = [f"{WORKLOADS}/java/demo/{name}.java" for name in ("Sum", "Rest", "Compile")]
    run("javac", "-encoding", "UTF-8", "-d", "classes", f"{HERE}/workloads/Pause.java", *sources, uid=0)


def main(build, *rows):
    if os.geteuid() != 0 or not set(rows) <= set(ROWS):
        sys.exit(f"run.py: it needs root, and takes the rows {' '.join(ROWS)}.")
    os.umask(0o022)
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory(prefix="hotasm-bench.") as directory:
        os.chmod(directory, 0o777)
        for name in ("hotasmctl", "hotasmd", "hotasm-sampler", "hotasm-resolver", "hotasm-jmh.jar"):
            shutil.copy(os.path.join(build, name), directory)
        os.chdir(directory)
        build_workloads()
        os.sync()
        command = ["./hotasmd", "--socket", "socket", "--state-dir", "state", "--config", "/dev/null"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            os.environ.update(HOTASM_SOCKET=f"{directory}/socket", HOTASMCTL=f"{directory}/hotasmctl")
            os.environ.update(PERF_BUILDID_DIR=f"{directory}/build-ids")
            DAEMON.append(daemon.pid)
            try:
                wait_for("the daemon", lambda: os.path.exists("socket"))
                for name in rows or ROWS:
                    ROWS[name]()
            finally:
                daemon.terminate()


main(*sys.argv[1:])
