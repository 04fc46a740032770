"""Compares the locks, holders and deadlocks of demo.Locks in report.json with those in the output of jstack -l."""

import json
import re
import sys

VERBS = {
    "waiting to lock": "blocked",
    "waiting to re-lock in wait()": "blocked",
    "waiting on": "waiting",
    "parking to wait for": "parked",
}

with open("report.json", encoding="utf-8") as source:
    report = json.load(source)
with open(sys.argv[1], encoding="utf-8") as source:
    dump, *cycles = source.read().split("Found one Java-level deadlock:")
names = {thread["tid"]: thread["name"] for thread in report["threads"]}
ours = {thread["name"]: thread for thread in report["threads"]}

waits, holders = {}, {}
for name, block in re.findall(r'^"(lock [^"]*)"(.*?)(?=^"|\Z)', dump, re.S | re.M):
    wait = re.search(
        r"- (waiting to lock|waiting to re-lock in wait\(\)|waiting on|parking to wait for) +" r"<(0x\w+)> \(a (.*)\)",
        block,
    )
    # Some releases word a notified thread's wait as they do one that has not been notified.
    verb = wait and ("blocked" if "State: BLOCKED" in block else VERBS[wait[1]])
    waits[name] = wait and (verb, wait[2], wait[3])
    for address in re.findall(r"- (?:locked )?<(0x\w+)>", block):
        # A thread in Object.wait() is listed as having locked the monitor that it has let go.
        if not wait or address != wait[2]:
            holders[address] = name
assert len(waits) == 14, waits

for name, wait in waits.items():
    thread = ours[name]
    if not wait:
        assert "awaited" not in thread, thread
        continue
    verb, address, kind = wait
    kind = re.sub(r"java.lang.Class for (.*)", r"\1.class", kind).replace("[I", "int[]")
    expected = f"{verb} on {kind} <{int(address, 16):#x}>"
    if name == "lock orphan":
        expected += ', held by "leaver", which has ended'
    assert thread.get("awaited") == expected, (name, thread.get("awaited"), expected)
    assert names.get(thread.get("held_by")) == holders.get(address), (name, thread.get("held_by"), holders.get(address))

theirs = sorted(sorted(re.findall(r'^"(.*)":$', cycle.split("Java stack information")[0], re.M)) for cycle in cycles)
found = sorted(sorted(names[tid] for tid in deadlock["tids"]) for deadlock in report["deadlocks"])
assert len(found) == 3 and found == theirs, (found, theirs)
