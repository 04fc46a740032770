"""Whether a trial without end holds its memory and its disk space."""

import contextlib
import json
import os
import time

from harness import CTL, DAEMON, await_idle, javac, judge, read, report, run, status_field, target

MINUTES, SETTLED_MINUTES, WINDOW_SECONDS = 20, 2, 30
READINGS_PER_WINDOW = 6


def processes_of(trial: str) -> list[str]:
    """A trial's sampler and its children."""
    samplers = read(f"/proc/{DAEMON[0]}/task/{DAEMON[0]}/children").split()
    (sampler,) = (pid for pid in samplers if read(f"/proc/{pid}/cmdline").split("\0")[1] == trial)
    return [sampler, *read(f"/proc/{sampler}/task/{sampler}/children").split()]


def resident_mib(trial: str) -> float:
    total = 0
    for pid in processes_of(trial):
        # The access check of a short process comes and goes.
        with contextlib.suppress(OSError, TypeError):
            total += status_field(pid, "VmRSS")
    return total / 1024


def stored_kib(trial: str) -> float:
    return json.loads(run(CTL, "status", trial, "--format", "json"))["trial"]["profile_bytes"] / 1024


def mean_of_window(readings: list[float], end: int) -> float:
    """Memory rises and falls with each checkpoint and collection, so it is averaged over a window's length."""
    return sum(readings[end - READINGS_PER_WINDOW : end]) / READINGS_PER_WINDOW


def keep() -> None:
    """KEEP_SPEEDUP=N makes all times N times shorter."""
    speedup = float(os.environ.get("KEEP_SPEEDUP", "1"))
    window = WINDOW_SECONDS / speedup
    per_minute = 60 * READINGS_PER_WINDOW // WINDOW_SECONDS
    await_idle()
    churn = target("sh", "-c", "echo ready; while /bin/sleep 0.002; do :; done")
    with churn as shell, target(*javac(), warm_up=60 / speedup) as jvm:
        pids = {"short processes": shell, "javac": jvm}
        trials = {name: run(CTL, "start", "--pid", pid, "--keep", f"{window}s").strip() for name, pid in pids.items()}
        memory, disk = {name: [] for name in trials}, {name: [] for name in trials}
        start = time.monotonic()
        for reading in range(1, MINUTES * per_minute + 1):
            time.sleep(max(start + reading * window / READINGS_PER_WINDOW - time.monotonic(), 0))
            for name, trial in trials.items():
                memory[name].append(resident_mib(trial))
                disk[name].append(stored_kib(trial))
        for name, trial in trials.items():
            found = report(trial)
            run(CTL, "rm", trial)
            if found["trial"]["end"] != "running" or found["events"][0]["samples"] == 0:
                raise RuntimeError(f"the trial of {name} has ended, or has no samples: {found['trial']}")
            ends = range(SETTLED_MINUTES * per_minute, MINUTES * per_minute + 1, per_minute)
            resident = [mean_of_window(memory[name], end) for end in ends]
            stored = [mean_of_window(disk[name], end) for end in ends]
            print(f"\n--keep {window:g}s on {name}, from minute {SETTLED_MINUTES / speedup:g} to {MINUTES / speedup:g}")
            print("  resident MiB:", *(f"{value:.1f}" for value in resident))
            print("  stored KiB:  ", *(f"{value:.0f}" for value in stored))
            print(f"  the last window: {found['events'][0]['samples']} samples, {len(found['processes'])} processes")
            judge("the most memory / the first", max(resident) / resident[0], 1.1)
            judge("the most disk space / the first", max(stored) / stored[0], None)
