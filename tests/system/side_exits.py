"""Checks what a report says of jumps, traps, null checks and polls against the JVM's own account of its code.

Usage: side_exits.py REPORT LOG, where LOG is that of -XX:+LogCompilation, which also holds what PrintAssembly printed.
"""

import collections
import json
import re
import sys
from html import unescape

# An nmethod is explained once it has had some dozens of samples.
HOT_SAMPLES = 80


def compile_id(region):
    return int(re.search(r"compile id (\d+)", region["detail"])[1])


def logged_traps(log):
    """For each compilation, the (method, bci, reason, action) of the traps that C2 made while parsing."""
    traps = collections.defaultdict(set)
    for line in log:
        tag = re.match(r"<(/?\w+)", line)
        if not tag:
            continue
        tag, fields = tag[1], dict(re.findall(r"(\w+)='([^']*)'", line))
        if tag == "task":
            task, names, parsing = int(fields["compile_id"]), {}, []
        elif tag == "method":
            names[fields["id"]] = unescape(fields["name"])
        elif tag == "parse":
            parsing.append(names[fields["method"]])
        elif tag == "/parse":
            parsing.pop()
        elif tag == "uncommon_trap" and "thread" not in fields:
            # Older JDKs name no method. A receiver's null check is the caller's, but is logged inside the callee.
            methods = [names[fields["method"]]] if "method" in fields else parsing[-2:] or [None]
            # The log joins C2's name for a reason to Graal's.
            reason = fields["reason"].split("_or_")[0]
            traps[task].update((method, int(fields["bci"]), reason, fields["action"]) for method in methods)
    return traps


def check_traps(regions, log):
    logged, counts = logged_traps(log), collections.Counter()
    for region in regions:
        for instruction in region["instructions"]:
            if not instruction["text"].startswith("call") or "UncommonTrapBlob" not in instruction["comment"]:
                continue
            trap = re.search(r"trap: (\w+) \((\w+)\)", instruction["comment"])
            assert trap, instruction
            frame = instruction["frames"][0]
            method = frame["method"].split("(")[0].split("::")[1]
            theirs = {t[2:] for t in logged[compile_id(region)] if t[0] in (method, None) and t[1] == frame["bci"]}
            if trap.groups() in theirs:
                counts["agree"] += 1
                continue
            # When C2 fuses two comparisons, it logs neither the new reason that it gives the first one's trap
            # (IfNode::merge_uncommon_traps), nor that a null check between them moves there
            # (reroute_side_effect_free_unc).
            elsewhere = {t[2:] for t in logged[compile_id(region)] if t[0] == method}
            is_moved = trap[1] == "null_check" and trap.groups() in elsewhere
            is_fused = is_moved or trap[1] in ("unstable_fused_if", "range_check")
            assert is_fused and any(t[0] == "unstable_if" for t in theirs), (region["method"], instruction, theirs)
            counts["fused"] += 1
    # Which methods pass HOT_SAMPLES varies: on JDK 11 that gives from 28 to 56.
    assert counts["agree"] >= 15, counts
    print("traps:", dict(counts))


def check_jumps(title, regions, floor, only_exits):
    counts = collections.Counter()
    for region in regions:
        inside = range(int(region["start"], 16), int(region["end"], 16))
        for instruction in region["instructions"]:
            jump = re.match(r"j\w+\s+(0x[0-9a-f]+)$", instruction["text"])
            if not jump or int(instruction["address"], 16) not in inside or only_exits and int(jump[1], 16) in inside:
                continue
            comment = instruction["comment"].rpartition("; ")[2]
            if re.search(r"\+0x[0-9a-f]+$", comment) or not comment:
                counts["unexplained"] += 1
            else:
                counts["line only" if comment.startswith("to ") else "explained"] += 1
    assert counts["explained"] >= floor and counts["unexplained"] < 0.02 * sum(counts.values()), counts
    print(title, dict(counts))


def check_paths(whole):
    """A jump that names a trap leads to a call that names the same."""
    for region in whole:
        code = region["instructions"]
        index = {int(instruction["address"], 16): i for i, instruction in enumerate(code)}
        for instruction in code:
            trap = re.search(r"trap: \w+ \(\w+\)", instruction["comment"])
            while trap and not instruction["text"].startswith("call"):
                is_jump = instruction["text"].startswith("j")
                at = int(instruction["text"].split()[1] if is_jump else instruction["address"], 16)
                instruction = code[index[at] + (not is_jump)]
            assert not trap or trap[0] in instruction["comment"], instruction


def printed_comments(log):
    """For each compilation, its comments by address. Without hsdis, each comes before a line of hex."""
    comments, printed, address = collections.defaultdict(dict), None, None
    for line in log:
        head = re.match(r"Compiled method \(c[12]\)\s+\d+\s+(\d+)", line)
        start = re.match(r"\s+(0x[0-9a-f]+):", line)
        if head:
            printed = comments[int(head[1])]
        elif start:
            address = int(start[1], 16)
        if printed is not None and re.search(r"; implicit exception|\{poll(_return)?\}", line):
            printed.setdefault(address, []).append(line)
    return comments


def check_printed(regions, log):
    """The JVM comments on words of four bytes. It marks each that holds a poll's start, but only a null check that
    starts a word."""
    comments, counts = printed_comments(log), collections.Counter()
    for region in regions:
        printed = comments.get(compile_id(region))
        if not printed:
            continue
        ours = {int(instruction["address"], 16): instruction["comment"] for instruction in region["instructions"]}
        checks = {at for at in ours if re.search("implicit (null|zero) check", ours[at]) and at % 4 == 0}
        polls = {at - at % 4 for at in ours if "safepoint poll" in ours[at]}
        for kind, found, mark in ("null checks", checks, "implicit exception"), ("polls", polls, "{poll"):
            theirs = {at for at in printed if any(mark in line for line in printed[at])}
            assert found == theirs, (kind, region["method"], [hex(at) for at in found ^ theirs])
            counts[kind] += len(found)
    assert counts["null checks"] >= 1 and counts["polls"] >= 2, counts
    print("as PrintAssembly:", dict(counts))


def c2_regions(path):
    with open(path, encoding="utf-8") as file:
        regions = [region for region in json.load(file)["regions"] if region["source"].startswith("c2")]
    return [region for region in regions if region["instructions"]]


def main(hot_path, whole_path, log_path, version):
    with open(log_path, encoding="utf-8", errors="replace") as file:
        log = file.readlines()
    whole = [region for region in c2_regions(whole_path) if region["samples"][0] >= HOT_SAMPLES]
    hot_ids = {compile_id(region) for region in whole}
    check_traps(whole, log)
    check_paths(whole)
    hot = [region for region in c2_regions(hot_path) if compile_id(region) in hot_ids]
    # How many jumps leave a region depends on where the samples fell, so the real floor is that of the whole methods.
    check_jumps("jumps out of hot regions:", hot, floor=1, only_exits=True)
    check_jumps("all jumps:", whole, floor=60, only_exits=False)
    if int(version) >= 17:
        check_printed(whole, log)


main(*sys.argv[1:])
