"""The two builds that a run measures: this one, and the first release. Each has a daemon of its own."""

import contextlib
import functools
import os
import shutil
import subprocess

from harness import CTL, DAEMON, HERE, wait_for

RELEASE = "ed3bc83"
PROGRAMS = ("hotasmctl", "hotasmd", "hotasm-sampler", "hotasm-resolver")
DAEMONS = contextlib.ExitStack()  # closing it ends them


def copy_programs(build: str, folder: str) -> None:
    os.mkdir(folder)
    for name in PROGRAMS:
        shutil.copy(os.path.join(build, name), folder)


@functools.cache
def released_folder() -> str:
    """Builds the release from git, unless HOTASM_BASELINE names a folder with the programs to compare with."""
    build = os.environ.get("HOTASM_BASELINE", "released-source")
    if not os.path.isdir(build):
        os.mkdir(build)
        steps = (
            f'git -c safe.directory="*" -C "$0" archive {RELEASE} | tar -x',
            "autoreconf -i",
            "./configure -q --without-jmh",
            f"make -s -j{os.cpu_count()}",
        )
        subprocess.run(["sh", "-c", " && ".join(steps), f"{HERE}/../.."], cwd=build, check=True, capture_output=True)
    copy_programs(build, "released")
    return "released"


@functools.cache
def daemon_of(folder: str) -> int:
    command = ["./hotasmd", "--socket", "socket", "--state-dir", "state", "--config", "/dev/null"]
    daemon = DAEMONS.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
    DAEMONS.callback(daemon.terminate)
    wait_for("the daemon", lambda: os.path.exists(f"{folder}/socket"))
    return daemon.pid


def use(folder: str) -> None:
    """From now on, CTL and DAEMON stand for the programs in that folder."""
    DAEMON[:] = [daemon_of(folder)]
    os.environ["HOTASM_SOCKET"] = os.path.abspath(f"{folder}/socket")
    with contextlib.suppress(FileNotFoundError):
        os.unlink(CTL)
    os.symlink(f"{folder}/hotasmctl", CTL)


def on_release(way):
    """The same way of measuring, with the released build."""
    folder = released_folder()

    def measure():
        use(folder)
        try:
            return way()
        finally:
            use("now")

    return measure


def on_both(**ways) -> dict:
    """Each way, followed by its twin NAME_released."""
    return {
        name + suffix: twin
        for name, way in ways.items()
        for suffix, twin in (("", way), ("_released", on_release(way)))
    }
