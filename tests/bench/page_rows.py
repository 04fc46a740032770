"""The size and speed of the HTML page, against the page that the released client writes of the same profile."""

import contextlib
import json
import os
import shutil
import time

from builds import released_folder
from harness import CTL, HERE, WORKLOADS, alternate, column, java, judge, ratio, run, show, target, time_and_memory

ROUNDS = 7


def install_tools():
    shutil.copytree(f"{HERE}/../page", "page", ignore=shutil.ignore_patterns("node_modules"))
    run("npm", "--prefix", "page", "install", "--no-audit", "--no-fund", "--ignore-scripts", uid=0)


def record(command, warm_up, seconds, frequency):
    with target(*command, warm_up=warm_up) as pid:
        run(CTL, "start", "--pid", pid, "--stacks", "--frequency", str(frequency))
        time.sleep(seconds)
        run(CTL, "stop", "-o", "page.hotasm")


def compare(title, released, most_mb=None):
    def write(client, path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        return time_and_memory(client, "report", "page.hotasm", "--format", "html", "--report-to", path)

    counts = [
        int(line.rsplit(" ", 1)[1]) for line in run(CTL, "report", "page.hotasm", "--format", "collapsed").splitlines()
    ]
    written = alternate(3, now=lambda: write(CTL, "now.html"), released=lambda: write(released, "released.html"))
    sizes = {name: [os.path.getsize(f"{name}.html") / 1e6] for name in written}
    show(f"The page of {title}: {sum(counts)} samples in {len(counts)} stacks", "MB", sizes)
    judge("now, in MB", sizes["now"][0], most_mb)
    for index, what, unit in ((0, "Time to write it", "ms"), (1, "Memory to write it", "MiB")):
        show(what, unit, column(written, index))
        ratio(column(written, index), "now", "released")

    # The released page shows its table and its flame graph at once, so each of today's two views is held against it.
    here = f"file://{os.getcwd()}"
    urls = {"methods": f"{here}/now.html#", "flame": f"{here}/now.html#tab=flame", "released": f"{here}/released.html"}
    times = json.loads(run("node", "page/time_pages.mjs", str(ROUNDS), json.dumps(urls), uid=0))
    for index, what in enumerate(("Opening it in Chromium", "Filtering it by time")):
        show(what, "ms", column(times, index))
        for view in ("methods", "flame"):
            ratio(column(times, index), view, "released", 1)


def page():
    released = f"{released_folder()}/hotasmctl"
    install_tools()
    run("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", "branches", f"{WORKLOADS}/branches.c", uid=0)
    record(java("demo.Compile", "sources"), 0, 45, 499)
    compare("javac as it warms up", released, 3)
    record(java("demo.Compile", "sources"), 45, 30, 1999)
    compare("a warm javac", released, 3)
    record(["./branches"], 0, 12, 4999)
    compare("a recursion that branches", released)
