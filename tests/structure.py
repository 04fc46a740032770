#!/usr/bin/env python3
"""Checks the structure of the C sources, as docs/architecture.md draws it. Usage: structure.py [TOP-DIRECTORY]

Includes go one way between folders, no modules include each other in a cycle, and an architecture or a runtime is named
only in its own files. A module is a .c file with the .h file of the same name.
"""

import graphlib
import pathlib
import re
import sys

SHARED = ["isa", "common", "proto"]
DAEMON = ["daemon", *SHARED]

# Each folder may include itself and those to its right. "daemon" holds the messages between the daemon's processes.
LAYERS = [
    ["daemon/service", "daemon/service/trials", "daemon/service/policy", *DAEMON],
    [
        "daemon/sampler",
        "daemon/sampler/collectors",
        "daemon/sampler/targets",
        "daemon/sampler/resolvers",
        "daemon/sampler/events",
        "bpf",
        *DAEMON,
    ],
    [
        "daemon/resolver",
        "daemon/resolver/runtimes",
        "daemon/resolver/process",
        "daemon/resolver/profile",
        "elf",
        *SHARED,
    ],
    ["client/commands", "client/export", "client/render", "client/analysis", "client/profile", "elf", *SHARED],
]
# Headers that all of a process may include.
LEAVES = {
    "daemon/boundaries.h": "daemon/",
    "daemon/capture.h": "daemon/",
    "daemon/capture_walk.h": "daemon/",
    "daemon/messages.h": "daemon/",
    "daemon/stack_record.h": "daemon/",
    "daemon/sampler/send_queue.h": "daemon/sampler/",
    "daemon/service/caller.h": "daemon/service/",
    "daemon/service/loop.h": "daemon/service/",
}
# Each folder below one of these is private: only the table beside it may include it.
TABLES = {
    "daemon/resolver/runtimes": ["daemon/resolver/runtime_table.c"],
    "isa": ["isa/isa.c", "isa/registers.h"],
}
# The files that choose between architectures.
CHOOSERS = r"^(isa/isa\.c|(isa|bpf)/registers\.h)$"
# A pattern, the folders in which it is looked for, and the paths in which it may stand.
NAMES = [
    (r"(?i)x86|zydis|\b[re](ip|sp|bp)\b", "bpf client common daemon elf isa", rf"x86|{CHOOSERS}"),
    (r"(?i)aarch64|arm64", "bpf client common daemon elf isa", rf"aarch64|{CHOOSERS}"),
    (r"is_snapshot|is_wall|wall_hz|\b(cpu|wall|snapshot)_collector\b", "daemon/sampler bpf", r"/collectors/"),
    (r"(?i)hotspot|libjvm", "daemon", r"/runtimes/hotspot/|/runtime_table\.c$"),
    (r"Hotasm__(Profile|Code|Thread|Process)\b|profile->data\b", "client/render client/export client/commands", r"^$"),
]
MOST_FILES_IN_FOLDER = 32


def layer_of(path):
    folders = [folder for layers in LAYERS for folder in layers if path.startswith(folder + "/")]
    return max(folders, key=len)


def may_include(source, header):
    if header in LEAVES and source.startswith(LEAVES[header]):
        return True
    for parent, tables in TABLES.items():
        private = re.match(rf"{parent}/[^/]+/", header)
        if private and not source.startswith(private[0]):
            return source in tables
    ours, theirs = layer_of(source), layer_of(header)
    return any(ours in layers and theirs in layers[layers.index(ours) :] for layers in LAYERS)


def check_includes(sources):
    modules = {}
    for path, text in sources.items():
        module = path.removesuffix(".c").removesuffix(".h")
        for header in re.findall(r'(?m)^#include "([^"]+)"', text):
            if not may_include(path, header):
                yield f"{path} may not include {header}"
            if header != module + ".h":
                modules.setdefault(module, set()).add(header.removesuffix(".h"))
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " -> ".join(reversed(error.args[1]))


def check_names(sources):
    for pattern, folders, allowed in NAMES:
        for path, text in sources.items():
            found = re.search(pattern, re.sub(r"(?m)^#include .*", "", text))
            if found and path.startswith(tuple(folders.split())) and not re.search(allowed, path):
                yield f'{path} names "{found[0]}"'


def check_sizes(sources):
    folders = [path.rpartition("/")[0] for path in sources]
    for folder in sorted(set(folders)):
        if folders.count(folder) > MOST_FILES_IN_FOLDER:
            yield f"{folder} has {folders.count(folder)} files; split it by topic"


def main(top="."):
    top = pathlib.Path(top)
    paths = [path for folder in "bpf client common daemon elf isa".split() for path in (top / folder).rglob("*.[ch]")]
    sources = {str(path.relative_to(top)): path.read_text() for path in sorted(paths)}
    if not sources:
        sys.exit(f"structure.py: there are no sources under {top}")
    faults = [*check_includes(sources), *check_names(sources), *check_sizes(sources)]
    sys.exit("\n".join(faults) or None)


main(*sys.argv[1:])
