#!/usr/bin/env python3
"""Runs hotasm and its peers in turn, and prints medians, spreads and ratios. Usage: run.py BUILD-DIR [ROW...]"""

import os
import shutil
import sys
import tempfile

from builds import DAEMONS, copy_programs, use
from cost_rows import idle, mappings, pause
from gate_rows import gate
from harness import HERE, WORKLOADS, run
from interpreter_rows import node, python
from keep_rows import keep
from machine_rows import always_on, flight_recorder
from page_rows import page
from size_rows import large, long, long_javac, perf_map, stacks
from stack_rows import java_stacks
from view_rows import views
from wait_rows import flood, jvm, start, stop, threads
from wide_rows import churn, cpu, total_cost, wide

IN_ORDER = (pause, start, stop, jvm, threads, cpu, wide, total_cost, churn, long, long_javac, stacks, java_stacks)
IN_ORDER += (node, python)
IN_ORDER += (perf_map, mappings, large, views, page, gate, flood, idle, always_on, flight_recorder, keep)
ROWS = {row.__name__: row for row in IN_ORDER}


def build_workloads():
    for name in ("split", "crowd", "waiter", "jit", "flood", "behave", "gate"):
        run("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", name, f"{WORKLOADS}/{name}.c", uid=0)
    run("gcc", "-O2", "-g", "-o", "pause", f"{HERE}/workloads/pause.c", uid=0)
    run("g++", "-O2", "-g", "-o", "callback", f"{WORKLOADS}/callback.cc", uid=0)
    sources = [f"{WORKLOADS}/java/demo/{name}.java" for name in ("Sum", "Rest", "Compile")]
    sources += [f"{HERE}/workloads/{name}.java" for name in ("Pause", "CompileInTurns", "DatabaseLoad")]
    run("javac", "-encoding", "UTF-8", "-d", "classes", *sources, uid=0)


def main(build, *rows):
    if os.geteuid() != 0 or not set(rows) <= set(ROWS):
        sys.exit(f"run.py: it needs root, and takes the rows {' '.join(ROWS)}.")
    os.umask(0o022)
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory(prefix="hotasm-bench.") as directory, DAEMONS:
        os.chmod(directory, 0o777)
        os.chdir(directory)
        copy_programs(build, "now")
        for folder in (".", "now"):
            shutil.copy(os.path.join(build, "hotasm-jmh.jar"), folder)
        build_workloads()
        os.sync()
        os.environ.update(HOTASMCTL=f"{directory}/hotasmctl", PERF_BUILDID_DIR=f"{directory}/build-ids")
        use("now")
        for name in rows or ROWS:
            ROWS[name]()


main(*sys.argv[1:])
