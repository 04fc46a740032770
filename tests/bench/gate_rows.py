"""How often "compare --fail-slower" is wrong, beside hyperfine on the same pairs of commands."""

import json
import math
import os
import statistics
import subprocess

from harness import CTL, USER, ids, judge, read, run

COMPARISONS = 50
RUNS, WARM_UPS = "5", "1"  # compare's defaults
EXIT_GATE = 3
# A run takes under 0.1 s. The arguments are the amounts of work, so SLOWER does 20% more.
BASE, SLOWER = "./gate 5 0", "./gate 6 0"


def our_verdict(first, second, percent):
    """Whether the gate fails, and the ratio of the costs."""
    command = [CTL, "compare", "--runs", RUNS, "--warmup", WARM_UPS, "--fail-slower", str(percent), "--format", "json"]
    result = subprocess.run([*command, first, second], capture_output=True, text=True, check=False, **ids(USER))
    if result.returncode not in (0, EXIT_GATE):
        raise RuntimeError(result.stderr)
    return result.returncode == EXIT_GATE, json.loads(result.stdout)["cost"]["ratio"]


def hyperfine_verdict(first, second, percent):
    """hyperfine has no gate. Its summary says "R ± S times faster", with S from the runs' standard deviations. That
    counts as slower here if R is above the threshold and R - S is above 1."""
    run("hyperfine", "--runs", RUNS, "--warmup", WARM_UPS, "--export-json", "hyperfine.json", first, second)
    before, after = json.loads(read("hyperfine.json"))["results"]
    ratio = after["mean"] / before["mean"]
    spread = ratio * math.hypot(before["stddev"] / before["mean"], after["stddev"] / after["mean"])
    return ratio > 1 + percent / 100 and ratio - spread > 1, ratio


def count_failed_gates(title, first, second, percent):
    """Prints each tool's count, and returns hotasm's."""
    results = {"hotasm": [], "hyperfine": []}
    loads = []
    for _ in range(COMPARISONS):
        results["hotasm"].append(our_verdict(first, second, percent))
        results["hyperfine"].append(hyperfine_verdict(first, second, percent))
        loads.append(os.getloadavg()[0])
    print(f"\n{title}, at {percent}%; load {min(loads):.1f} to {max(loads):.1f} on {os.cpu_count()} CPUs")
    for name, pairs in results.items():
        verdicts, ratios = zip(*pairs)
        above = sum(ratio > 1 + percent / 100 for ratio in ratios)
        print(
            f"  {name:24} slower in {sum(verdicts):2} of {COMPARISONS}, by the ratio alone in {above:2}; "
            f"ratio {statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
        )
    return sum(verdict for verdict, _ in results["hotasm"])


def gate():
    judge("false alarms", count_failed_gates("A program against itself", BASE, BASE, 5), 2)
    judge("misses", COMPARISONS - count_failed_gates("A program against 20% more work", BASE, SLOWER, 10), 5)
