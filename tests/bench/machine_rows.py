"""What it costs to leave a trial of a whole busy cgroup running."""

import contextlib
import json
import os
import shutil
import subprocess
import time

from harness import CTL, HERE, OTHER_USER, USER, WORKLOADS, cpu_ms, javac, judge, our_processes, peak_mib, process
from harness import read, run, target, unknown_percent, wait_for

WARM_UP_SECONDS = 60
SECONDS = 120  # which hold two checkpoints


def remove_cgroup(path: str) -> None:
    with open(f"{path}/cgroup.kill", "w") as file:
        file.write("1")
    wait_for("the cgroup to empty", lambda: "populated 0" in read(f"{path}/cgroup.events"))
    os.rmdir(path)


@contextlib.contextmanager
def busy_cgroup():
    """javac and a build of one user, and a native loop of another."""
    mount = next(line.split()[1] for line in read("/proc/mounts").splitlines() if line.split()[2] == "cgroup2")
    path = f"{mount}/hotasm-bench.{os.getpid()}"
    for name in ("split.c", "crowd.c", "waiter.c", "workload.h"):
        shutil.copy(f"{WORKLOADS}/{name}", ".")
    loop = 'echo ready; while "$@" >/dev/null; do :; done'
    members = (
        (USER, javac()),
        (USER, ("sh", "-c", loop, "sh", "gcc", "-O2", "-D_GNU_SOURCE", "-c", "split.c", "crowd.c", "waiter.c")),
        (OTHER_USER, ("sh", "-c", loop, "sh", "./split", "20")),
    )
    os.mkdir(path)
    with contextlib.ExitStack() as stack:
        stack.callback(remove_cgroup, path)
        for uid, command in members:
            enter = ("sh", "-c", f'echo $$ >{path}/cgroup.procs && exec "$@"', "sh")
            become = ("setpriv", "--reuid", str(uid), "--regid", str(uid), "--clear-groups")
            stack.enter_context(target(*enter, *become, *command, uid=0))
        yield path


def cgroup_cpu_ms(path: str) -> float:
    return int(read(f"{path}/cpu.stat").split()[1]) / 1000


def measure(title: str, path: str, pids: list) -> None:
    time.sleep(WARM_UP_SECONDS)
    ours_ms, watched_ms = -cpu_ms(pids + our_processes()), -cgroup_cpu_ms(path)
    time.sleep(SECONDS)
    pids = pids + our_processes()
    ours_ms, watched_ms = ours_ms + cpu_ms(pids), watched_ms + cgroup_cpu_ms(path)
    print(f"\n{title}: 19 Hz with stacks on javac, a build and a loop, for {SECONDS} s after {WARM_UP_SECONDS} s")
    print(f"  our {len(pids)} processes took {ours_ms:.0f} ms, and watched {watched_ms:.0f} ms")
    judge("% of the CPU time that is watched", 100 * ours_ms / watched_ms, 0.5)
    judge("MiB, the sum of their peaks", peak_mib(pids), 100)


def always_on() -> None:
    with busy_cgroup() as path, process("python3", f"{HERE}/../system/push_store.py", uid=0, ready=b"ready") as store:
        url = f"http://127.0.0.1:{store.ready_line.split()[1].decode()}/fleet/200"
        with subprocess.Popen([CTL, "push", "--cgroup", path, "--to", url], stderr=subprocess.PIPE, text=True) as push:
            try:
                measure("push", path, [push.pid])
            finally:
                push.terminate()
            log = push.stderr.read()
    if push.returncode != 0 or "dropped 0." not in log or "javac" not in read("fleet.requests"):
        raise RuntimeError(f"push lost samples, or did not see javac: {log}")


def flight_recorder() -> None:
    with busy_cgroup() as path:
        flags = ("--cgroup", path, "--frequency", "19", "--stacks", "--keep", "1m")
        number = run(CTL, "start", *flags, uid=0).strip()
        measure("start --keep 1m", path, [])
        found = json.loads(run(CTL, "stop", number, "--format", "json", uid=0))
    if found["trial"]["end"] != "stopped" or not any("javac" in row["method"] for row in found["methods"]):
        raise RuntimeError("the trial ended early, or did not see javac")
    judge("% of the samples [unknown]", unknown_percent(found), None)
