"""Holds report.json against other tools. Usage: oracles.py FUNCTION ARGUMENTS..."""

import json
import os
import pathlib
import re
import subprocess
import sys


def addr2line(report, binary):
    ours = {
        instruction["file_address"]: instruction["frames"]
        for region in report["regions"]
        if region["source"] == os.path.basename(binary)
        for instruction in region["instructions"]
        if instruction["samples"][0] and not region["method"].endswith("@plt")
    }
    tool = os.environ.get("ADDR2LINE", "addr2line")
    mangled = subprocess.check_output([tool, "-afi", "-e", binary, *ours], text=True)
    lines = subprocess.check_output(["c++filt", "--no-verbose"], input=mangled, text=True)
    chunks = re.split(r"(?m)^0x[0-9a-f]+\n", lines)[1:]
    assert len(chunks) == len(ours) >= int(os.environ.get("LEAST", "3")), len(ours)
    for (address, frames), chunk in zip(ours.items(), chunks):
        rows = chunk.splitlines()
        theirs = [re.match(r"(.*):(\d+|\?)", place).groups() for place in rows[1::2]]
        expected = [(os.path.basename(file), int(line.replace("?", "0"))) for file, line in theirs]
        got = [(os.path.basename(frame["file"]), frame["line"]) for frame in frames]
        assert [line for _, line in got] == [line for _, line in expected], (address, frames, chunk)
        assert all(a == b or b[1] == 0 for a, b in zip(got, expected)), (address, frames, chunk)
        # Without a linkage name, addr2line gives the innermost frame the name of the enclosing symbol.
        for depth, (frame, name) in enumerate(zip(frames, rows[0::2])):
            is_borrowed = depth == 0 and name.split(" [clone")[0] == frames[-1]["method"].split(" [clone")[0]
            assert name.split(" [clone")[0] in frame["method"] or is_borrowed, (address, frames, chunk)


def codelist(report, *files):
    known = {}
    for name in files:
        for line in open(name, encoding="utf-8"):
            found = re.match(r"(\d+) (\d) -?\d+ (\S+)\.([^.(]+)\(.*\[\S+, (\S+) - (\S+)\]", line)
            if found and found[2] != "0":
                known[int(found[1])] = (found[2], f"{found[3]}::{found[4]}", int(found[5], 16), int(found[6], 16))
    regions = [region for region in report["regions"] if "level" in region["source"]]
    compared = 0
    for region in regions:
        entry = known.get(int(re.search(r"compile id (\d+)", region["detail"])[1]))
        if entry:
            names = [re.sub(r"[+/.]0x[0-9a-f]+|\(.*", "", name) for name in (region["method"], entry[1])]
            assert region["source"][-1] == entry[0] and names[0] == names[1], (region, entry)
            assert entry[2] <= int(region["start"], 16) < int(region["end"], 16) <= entry[3], (region, entry)
            compared += 1
    # The rest were compiled and thrown away between two listings.
    assert compared > max(300, 0.7 * len(regions)), (compared, len(regions))


def cold_windows(report, binary, *unnamed):
    """Each instruction in a window of the program "wide" is one of objdump's. The report also has its function's name,
    and the further reports, of the stripped program, do not."""
    theirs, function = {}, None
    for line in subprocess.check_output(["objdump", "-d", "--insn-width=15", binary], text=True).splitlines():
        if line.endswith(">:"):
            function = line.split("<")[1][:-2]
        elif len(fields := line.split("\t")) == 3:
            theirs[int(fields[0][:-1], 16)] = (fields[1].replace(" ", ""), function)
    for one in [report, *(json.loads(pathlib.Path(name).read_text("utf-8")) for name in unnamed)]:
        windows = [r for r in one["regions"] if r["source"] == "wide" and "--whole-code" in r["detail"]]
        listed = [(r, i) for r in windows for i in r["instructions"] if not i["text"].startswith(".byte")]
        for region, ours in listed:
            code, function = theirs[int(ours["file_address"], 16)]
            assert ours["bytes"] == code, (ours, code)
            assert one is not report or region["method"] == function, (region["method"], function)
        assert len(listed) > 1000, len(listed)


def assembly(report, log, method):
    """Without hsdis, the JVM prints words of hex, each after a comment on the code at its address."""
    region = next(r for r in report["regions"] if r["method"] == method)
    records, address = {}, None
    for line in open(log, encoding="utf-8", errors="replace"):
        start = re.match(r"\s+(0x[0-9a-f]+):\s*(;|$)", line)
        if start:
            address = int(start[1], 16)
        frame = re.search(r"; - (\S+)@(-?\d+) \(line (\d+)\)", line)
        if frame:
            records.setdefault(address, []).append((frame[1], max(int(frame[2]), 0), int(frame[3])))
    compared = []
    for instruction in region["instructions"]:
        start = int(instruction["address"], 16)
        for at in range(start, start + len(instruction["bytes"]) // 2):
            if at in records:
                assert [(f["method"], f["bci"], f["line"]) for f in instruction["frames"]] == records[at], instruction
                compared.append(len(records[at]))
    assert len(compared) > 5 and max(compared) > 1, compared


def gdb(report, pid):
    script = ["-ex", "set backtrace past-main on", "-ex", "backtrace"]
    text = subprocess.run(
        ["gdb", "-q", "-batch", "-p", pid, *script], capture_output=True, text=True, check=True
    ).stdout
    theirs = [(os.path.basename(f), int(n)) for f, n in re.findall(r"(?m)^#\d+ .* at (\S+):(\d+)$", text)]
    ours = [(os.path.basename(f["file"]), f["line"]) for f in report["threads"][0]["frames"]]
    # gdb also deduces the frames of tail calls, which are on no stack.
    remaining = iter(theirs)
    matched = [place for place in ours if place[1] and place[0] != "libc_sigaction.c"]
    assert len(matched) >= max(6, len(theirs) - 2) and all(place in remaining for place in matched), (ours, theirs)


def jstack(report, file):
    ours = {thread["name"]: thread for thread in report["threads"]}
    compared = 0
    for block in open(file, encoding="utf-8").read().split("\n\n"):
        head = re.match(r'"(a thread.*|main|one of many.*)" .*\n\s+java.lang.Thread.State: (\w+)', block)
        if not head:
            continue
        frames = re.findall(r"\tat ([^(]+)\.([^.(]+)\(.*?(?::(\d+))?\)", block)
        theirs = [(f"{owner}::{name}", int(line or 0)) for owner, name, line in frames if "$$Lambda" not in owner]
        thread = ours[head[1]]
        java = [(f["method"].split("(")[0], f["line"]) for f in thread["frames"] if f["file"].endswith(".java")]
        assert java == theirs and thread["java_state"] == head[2], (thread, theirs)
        compared += 1
    assert compared == 25, compared


with open("report.json", encoding="utf-8") as source:
    globals()[sys.argv[1]](json.load(source), *sys.argv[2:])
