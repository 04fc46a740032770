#!/usr/bin/env python3
"""Compares a JSON report of Node with what V8 wrote in the same run. Usage: v8_oracle.py REPORT PERF-MAP JITDUMP"""

import bisect
import collections
import json
import re
import struct
import sys

TIERS = {"^": "sparkplug", "+": "maglev", "*": "turbofan"}
CODE_LOAD, DEBUG_INFO = 0, 2
ELF_HEADER_BYTES = 0x40  # which V8 adds to the address of each line
MOST_CODE_BYTES = 1 << 22
PAGE_BITS = 12


def by_page(entries):
    """Freed memory is used again, so an address can have several entries. Each starts with its address and size."""
    pages = collections.defaultdict(list)
    for entry in entries:
        for page in range(entry[0] >> PAGE_BITS, ((entry[0] + entry[1]) >> PAGE_BITS) + 1):
            pages[page].append(entry)
    return lambda address: [entry for entry in pages[address >> PAGE_BITS] if 0 <= address - entry[0] < entry[1]]


def read_map(path):
    for line in open(path, errors="replace"):
        if found := re.fullmatch(r"(?:0x)?(\w+) (\w+) \w+:([*+^])'?(.*?) (\S*?:\d+(:\d+)?)\n", line):
            yield int(found[1], 16), int(found[2], 16), TIERS[found[3]], found[4] or "(anonymous)", found[5]


def read_lines(record):
    """V8 writes garbage for some file names, NULs included, so a name ends at the NUL that an address follows."""
    start, count = struct.unpack_from("<QQ", record)
    at, lines = 16, []
    while 0 < at <= len(record) - 16:
        address, line = struct.unpack_from("<QI", record, at)
        is_entry = 0 <= address - start < MOST_CODE_BYTES
        if is_entry:
            lines.append((address - ELF_HEADER_BYTES, line))
        at = record.find(b"\0", at + 16 * is_entry) + 1
    return lines if len(lines) == count else None


def read_dump(path):
    dump = open(path, "rb").read()
    (at,), debug_info = struct.unpack_from("<I", dump, 8), b""
    while at + 16 <= len(dump):
        kind, size = struct.unpack_from("<II", dump, at)
        if kind == DEBUG_INFO:
            debug_info = dump[at + 16 : at + size]
        elif kind == CODE_LOAD:
            start, length = struct.unpack_from("<QQ", dump, at + 32)
            yield start, length, debug_info if debug_info[:8] == struct.pack("<Q", start) else None
            debug_info = b""
        at += size


def line_in(debug_info, address):
    lines = debug_info and read_lines(debug_info)
    before = bisect.bisect_right([start for start, _ in lines or []], address)
    return lines[before - 1][1] if before else None


def main(report, perf_map, jitdump):
    names_at, codes_at = by_page(read_map(perf_map)), by_page(read_dump(jitdump))
    counts = collections.Counter()
    for region in json.load(open(report))["regions"]:
        if region["source"] not in TIERS.values():
            continue
        # The report adds a function's place to its name if another has that name. Node 18's map has no columns.
        method = region["method"]
        spellings = {method, method.rpartition(":")[0]}
        listed = [(tier, name, f"{name} {place}") for _, _, tier, name, place in names_at(int(region["start"], 16))]
        if not any(tier == region["source"] and spellings & set(names) for tier, *names in listed):
            sys.exit(f"{region['source']} {region['method']} at {region['start']} is listed as {listed}")
        counts[region["source"]] += 1
        for instruction in region.get("instructions", []) if region["source"] != "sparkplug" else []:
            address = int(instruction["address"], 16)
            lines = [line_in(debug_info, address) for _, _, debug_info in codes_at(address)]
            if not instruction["samples"][0] or not lines or None in lines:
                continue
            if instruction["frames"][0]["line"] not in lines:
                sys.exit(f"{region['method']} at {address:#x} has {instruction['frames']}, and not line {lines}")
            counts["lines"] += 1
    print(dict(counts))
    if counts["sparkplug"] < 5 or counts["turbofan"] + counts["maglev"] < 10 or counts["lines"] < 5:
        sys.exit("there was too little to compare")


main(*sys.argv[1:])
