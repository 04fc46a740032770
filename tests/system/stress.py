#!/usr/bin/env python3
"""Puts a daemon of its own through many trials, in the current directory. The random choices are seeded.

stress.py soak TRIALS     32 users, whose targets and clients are killed at random
stress.py kill MOMENTS    SIGKILL to the service, a sampler and a resolver, each at so many moments
"""

import concurrent.futures
import ctypes
import json
import os
import random
import re
import signal
import subprocess
import sys
import time

WORK = os.environ["HOTASM_WORKLOADS"]
USERS = range(61100, 61132)
DEADLINE_SECONDS = 120
PR_SET_CHILD_SUBREAPER = 36


def start(uid, *command):
    return subprocess.Popen(
        command,
        user=uid,
        group=uid,
        extra_groups=[],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def ctl(uid, *arguments):
    client = start(uid, "hotasmctl", *arguments)
    output, errors = client.communicate(timeout=DEADLINE_SECONDS)
    assert client.returncode == 0, (arguments, client.returncode, errors)
    return output


def wait_for(what, condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as file:
        return [int(word) for word in file.read().split()]


def command_line(pid):
    with open(f"/proc/{pid}/cmdline") as file:
        return file.read()


def start_daemon():
    with open("daemon.log", "a") as log:
        daemon = subprocess.Popen(
            ["hotasmd", "--socket", os.environ["HOTASM_SOCKET"], "--state-dir", "state", "--config", "hotasmd.conf"],
            stderr=log,
        )
    wait_for("the daemon", lambda: subprocess.run(["hotasmctl", "list"], capture_output=True).returncode == 0)
    return daemon


def footprint(daemon):
    with open(f"/proc/{daemon.pid}/status") as file:
        return len(os.listdir(f"/proc/{daemon.pid}/fd")), int(re.search(r"RssAnon:\s+(\d+)", file.read())[1])


def try_trial(uid, dice):
    """Returns how each trial ended that came of it; a client that is killed early leaves none."""
    target = start(uid, *dice.choice([(f"{WORK}/split", "0.005"), (f"{WORK}/waiter", "100", "20000")]))
    flags = dice.choice([[], [], ["--backend", "bpf"], ["--stacks"], ["--event", "wall"], ["--duration", "10ms"]])
    client = start(
        uid, "hotasmctl", "start", "--pid", str(target.pid), *flags, *dice.choice([[], ["--attached"], ["--report"]])
    )
    if dice.random() < 0.7:
        wait_for("an answer", lambda: client.poll() is not None or '"id"' in ctl(uid, "list", "--format", "json"))
    victims = [target] + [client] * (dice.random() < 0.5)
    dice.shuffle(victims)
    for victim in victims:
        time.sleep(dice.random() * 0.02)
        victim.kill()
    target.communicate()
    errors = client.communicate(timeout=DEADLINE_SECONDS)[1]
    assert client.returncode in (0, -9) or re.match("hotasmctl: cannot profile pid", errors), (client.args, errors)
    return collect(uid)


def collect(uid):
    ends = []
    for trial in json.loads(ctl(uid, "list", "--format", "json"))["trials"]:
        report = json.loads(ctl(uid, "stop", str(trial["id"]), "--format", "json"))
        assert report["trial"]["end"] in ("stopped", "exited", "duration"), report["trial"]
        assert report["events"][0]["samples"] or any(w["code"] == "no-samples" for w in report["warnings"])
        ends.append(report["trial"]["end"])
        ctl(uid, "rm", str(trial["id"]))
    return ends


def be_user(uid, trials, seed):
    dice, ends = random.Random(f"{uid} {seed}"), []
    while len(ends) < trials:
        ends += try_trial(uid, dice)
    return ends


def run_users(daemon, trials, idle_fds):
    with concurrent.futures.ThreadPoolExecutor(len(USERS)) as pool:
        ends = sum(pool.map(lambda uid: be_user(uid, -(-trials // len(USERS)), trials), USERS), [])
    wait_for("the samplers to end", lambda: not children(daemon.pid))
    ends += sum(map(collect, USERS), [])
    wait_for("the descriptors to close", lambda: footprint(daemon)[0] <= idle_fds)
    return ends


def soak(trials):
    daemon = start_daemon()
    try:
        # The loop makes its timer's descriptor on first use.
        be_user(USERS[0], 1, "first")
        wait_for("the sampler to end", lambda: not children(daemon.pid))
        before = footprint(daemon)
        ends = run_users(daemon, trials, before[0])
        after = footprint(daemon)
        print(
            f"{len(ends)} trials:",
            {end: ends.count(end) for end in sorted(set(ends))},
            f"descriptors {before[0]} -> {after[0]}, anonymous memory {before[1]} -> {after[1]} KiB",
        )
        assert os.listdir("state") == ["next-id"]
        # The heap keeps what 32 users needed at once. A build with sanitizers keeps all, and finds leaks itself.
        assert after[1] <= before[1] + 256 or os.environ.get("HOTASM_TEST_SANITIZERS")
    finally:
        daemon.terminate()
    assert daemon.wait() == 0


def kill_once(daemon, target, victim, dice):
    uid = USERS[0]
    trial = ctl(
        uid,
        "start",
        "--pid",
        str(target.pid),
        "--frequency",
        "10000",
        *dice.choice([[], ["--stacks", "--backend", "bpf"]]),
    ).strip()
    sampler = next(pid for pid in children(daemon.pid) if command_line(pid) == f"hotasm-sampler\0{trial}\0")
    resolver = next(pid for pid in children(sampler) if command_line(pid).startswith("hotasm-resolver"))
    pidfd = os.pidfd_open({"service": daemon.pid, "sampler": sampler, "resolver": resolver}[victim])
    stored = (
        json.loads(ctl(uid, "report", trial, "--format", "json"))["events"][0]["samples"] if dice.random() < 0.7 else 0
    )

    # Each of these has a profile written, so that many a moment falls inside a write.
    clients = [start(uid, "hotasmctl", what, trial) for what in dice.choices(["report", "report", "stop"], k=2)]
    time.sleep(dice.random() * 0.008)
    try:
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    except ProcessLookupError:
        pass
    os.close(pidfd)
    # The clients wait for the daemon to come back.
    if victim == "service":
        daemon.wait()
        daemon = start_daemon()
    for client in clients:
        client.communicate(timeout=DEADLINE_SECONDS)

    report = json.loads(ctl(uid, "stop", trial, "--format", "json"))
    assert report["trial"]["end"] in ("stopped", "interrupted") and report["events"][0]["samples"] >= stored, report[
        "trial"
    ]
    return daemon, int(trial), report["trial"]["end"]


def reap_orphans(own):
    orphans = set(children(os.getpid())) - own
    for pid in orphans:
        os.waitpid(pid, os.WNOHANG)
    return not orphans


def kill(moments):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    dice, daemon, ids = random.Random(1), start_daemon(), []
    target = start(USERS[0], f"{WORK}/waiter", "500", "500")
    try:
        target.stdout.readline()
        for victim in ("service", "sampler", "resolver"):
            ends = []
            for _ in range(moments):
                daemon, trial, end = kill_once(daemon, target, victim, dice)
                ids.append(trial)
                ends.append(end)
            print(victim, {end: ends.count(end) for end in sorted(set(ends))})
            assert "interrupted" in ends
        assert ids == sorted(set(ids))
        wait_for("every helper to end", lambda: reap_orphans({daemon.pid, target.pid}) and not children(daemon.pid))
        assert sorted(trial["id"] for trial in json.loads(ctl(USERS[0], "list", "--format", "json"))["trials"]) == ids
        assert not [name for name in os.listdir("state") if "partial" in name]
    finally:
        target.kill()
        daemon.terminate()
    assert daemon.wait() == 0


{"soak": soak, "kill": kill}[sys.argv[1]](int(sys.argv[2]))
