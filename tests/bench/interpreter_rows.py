"""What it costs to read Node and Python with no flag, against the profilers that their users have."""

import shutil
import signal
import subprocess
import sys

from cost_rows import trial
from harness import CTL, HERE, alternate, judge, process, report, run, unknown_percent
from wide_rows import install_typescript, lost_percent, share_of_a_core


def ask(child, line: str) -> int:
    child.stdin.write(f"{line}\n".encode())
    return int(child.stdout.readline())


def compare_in_turns(name: str, command: tuple, function: str, peer: str, under_peer, rounds: int) -> None:
    """The report must have `function` in its stacks, or nothing of the language was read."""
    with process(*command) as child:
        pid = str(child.pid)
        ask(child, "50")
        turn_ns = ask(child, "20") / 20
        child.stdin.write(f"{round(16e9 / turn_ns)}\n".encode())
        own = share_of_a_core(pid, "--stacks")
        found = report()
        child.stdout.readline()
        if function not in run(CTL, "report", "--format", "collapsed"):
            raise RuntimeError(f"the stacks lack {function}: {found['warnings']}")

        def under_hotasm():
            run(CTL, "resume")
            elapsed_ns = ask(child, "1")
            run(CTL, "pause")
            return elapsed_ns

        with trial(pid, "--stacks", "--paused"):
            times = alternate(rounds, hotasm=under_hotasm, bare=lambda: ask(child, "1"), peer=lambda: under_peer(child))
    ours, theirs = lost_percent(times, "hotasm"), lost_percent(times, "peer")
    print(f"\n{name} with no flag, with stacks at 1001 Hz")
    judge("our CPU time, in % of a core", own, 3)
    judge("% of the samples [unknown]", unknown_percent(found), 2)
    print(f"  the target loses {ours[0]:.1f} +- {ours[1]:.1f}%, and under {peer} {theirs[0]:.1f} +- {theirs[1]:.1f}%")
    judge(f"hotasm / {peer}", ours[0] / theirs[0], 1)


def node() -> None:
    install_typescript()
    command = (shutil.copy(shutil.which("node"), "./node"), shutil.copy(f"{HERE}/workloads/check_in_turns.mjs", "."))
    compare_in_turns("TypeScript in Node", command, "timeOf", "--cpu-prof", lambda child: ask(child, "profiled"), 101)


def under_py_spy(child) -> int:
    command = [
        "spy/bin/py-spy",
        "record",
        "--native",
        "--rate",
        "100",
        "-f",
        "raw",
        "-o",
        "spied",
        "-p",
        str(child.pid),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as spy:
        if b"Sampling" not in spy.stdout.readline():
            raise RuntimeError("py-spy did not start")
        # Its first samples read the libraries, which a longer run would pay only once.
        ask(child, "2")
        elapsed_ns = ask(child, "1")
        spy.send_signal(signal.SIGINT)
        spy.communicate()
    return elapsed_ns


def python() -> None:
    run(sys.executable, "-m", "pip", "install", "-q", "--target", "spy", "py-spy", uid=0)
    command = ("/usr/bin/python3", shutil.copy(f"{HERE}/workloads/work_in_turns.py", "."))
    compare_in_turns("Python and NumPy", command, "unparse", "py-spy", under_py_spy, 61)
