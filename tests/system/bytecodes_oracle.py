"""Compares the bytecodes and constants of a JSON report with what the JDK's own tools print, and gives the counts.

bytecodes_oracle.py REPORT assembly LOG          the comments of -XX:+PrintAssembly, with or without hsdis
bytecodes_oracle.py REPORT javap JAVAP CLASSPATH the class files
"""

import collections
import json
import re
import subprocess
import sys

PRIMITIVES = dict(zip("BCDFIJSZ", "byte char double float int long short boolean".split()))
POINTER_NOTE = re.compile(r'(?:^|[,;=] )((?:class|method|profile of|object) \S+?|\S+\.class|".*"(?:\.\.\.)?)(?:, |$)')


def class_name(text):
    """For "java/lang/String", "[[I" and "{type array int}[]"."""
    text = re.sub(r"\{type array (\w+)\}", r"\1[]", text.replace("'", "").replace('"', "")).replace("/", ".")
    element = text.lstrip("[")
    dimensions = len(text) - len(element)
    return (PRIMITIVES.get(element) or element[1:-1]) + "[]" * dimensions if dimensions else text


def explained_regions(report):
    """Those of the nmethods that were explained, with their compile ids. The detail of any other says why not."""
    regions = [(int(m[1]), r) for r in report["regions"] if (m := re.search(r"compile id (\d+)", r["detail"]))]
    return [(number, region) for number, region in regions if "explain" not in region["detail"]]


def expected_note(comment):
    if match := re.search(r"metadata\((method data for )?\{method\} \S+ '(.+?)' '.*' in '(.+?)'", comment):
        return f"{'profile of' if match[1] else 'method'} {class_name(match[3])}::{match[2]}"
    if match := re.search(r"metadata\((['{].*)\)\}", comment):
        return "class " + class_name(match[1])
    if match := re.search(r"oop\(a 'java/lang/Class'\S* = (['{].*)\)\}", comment):
        return class_name(match[1]) + ".class"
    if match := re.search(r"oop\((?:a )?('.+?'(?:\[\d*\])*|\[[\w\[]+)", comment):
        return "object " + class_name(re.sub(r"\[\d+\]", "[]", match[1]))
    if match := re.search(r'oop\((".*")', comment):
        return match[1]
    return None


def read_assembly(log):
    """For each compile id, the bytecode of each innermost scope, and the note due at each relocation."""
    bytecodes, notes = collections.defaultdict(dict), collections.defaultdict(dict)
    number = address = bytecode = None
    for line in open(log, encoding="utf-8", errors="replace"):
        if match := re.search(r"Compiled method \(.*?\)\s+\d+\s+(\d+)", line):
            number = int(match[1])
        if ";" not in line and ": " not in line:
            continue
        if match := re.match(r"\s+(0x[0-9a-f]+):", line):
            address = int(match[1], 16)
        if match := re.search(r";\*(\w+)(?: ([^\s{]+))?", line):
            bytecode = match.groups()
        elif bytecode and (match := re.search(r"; - (?:\(reexecute\) )?(\S+)@(-?\d+)(?: \(line (\d+)\))?", line)):
            bytecodes[number][match[1], int(match[2]), int(match[3] or 0)] = bytecode
            bytecode = None
        if re.search(r";\s+\{", line):
            notes[number][address] = expected_note(line)
    return bytecodes, notes


def assembly(report, log):
    bytecodes, notes = read_assembly(log)
    counts, seen = collections.Counter(), set()
    for number, region in explained_regions(report):
        for instruction in region["instructions"] if number in bytecodes else []:
            for frame in instruction["frames"][:1]:
                key = frame["method"].split("(")[0], frame["bci"], frame["line"]
                theirs = bytecodes[number].get(key)
                # A method's entry is shown as bci 0 too, and has no operation.
                if theirs and (number, key) not in seen and (frame["bci"] or frame.get("bytecode")):
                    seen.add((number, key))
                    ours = frame.get("bytecode", "").split(" ")
                    assert ours[0] == theirs[0] and theirs[1] in (None, ours[-1]), (frame, theirs)
                    counts["bytecodes"] += 1
            # Without hsdis, a comment is on four bytes, and tells only of the first relocation in them.
            start, ours = int(instruction["address"], 16), POINTER_NOTE.search(instruction["comment"])
            nearby = [notes[number][at] for at in range(start - 3, start + 1) if at in notes[number]]
            due = [note for note in nearby if note]
            if not due or len(instruction["bytes"]) < 10 or "$0x" not in instruction["text"]:
                assert not ours or nearby, instruction
                continue
            kind = due[-1].split(" ")[0] if re.match(r"(class|method|profile) ", due[-1]) else "object"
            if not ours and kind == "object":
                counts["unnamed objects"] += 1
                continue
            assert ours, (instruction, due)
            is_withheld = due[-1].startswith('"') and ours[1] == "object java.lang.String"
            is_cut = ours[1].endswith('"...') and due[-1].startswith(ours[1][:-4])
            assert is_withheld or is_cut or ours[1].replace("\\", "") == due[-1].replace("\\", ""), (instruction, due)
            counts[kind] += 1
    return counts


def javap_operation(name, operand, comment):
    """As a regular expression, since javap has its own ways with numbers and escapes."""
    kind, _, text = (comment or "").partition(" ")
    if kind in ("Field", "Method", "InterfaceMethod", "InvokeDynamic"):
        return re.escape(name + " " + re.search(r'([^.:"]+)"?:[^:]*$', text)[1])
    if kind == "class":
        return re.escape(f"{name} {class_name(text)}{'.class' if name.startswith('ldc') else ''}")
    if kind in ("int", "long"):
        return f"{name} {text.rstrip('l')}"
    if kind == "String" and re.fullmatch(r"[\w ]{1,40}", text, re.ASCII):
        return f'{name} "{text} *"'
    if kind:
        return name + "( .+)?"
    if name == "newarray":
        return f"{name} {operand.strip()}"
    return "wide " + name[:-2] if re.fullmatch(r"(iinc|.load|.store)_w", name) else name


def javap(report, program, classpath):
    frames = {
        (f["method"].split("(")[0], f["bci"], f["bytecode"])
        for _, region in explained_regions(report)
        for instruction in region["instructions"]
        for f in instruction["frames"]
        if f.get("bytecode") and not re.search(r"Lambda|\$Holder|Generated|\+0x", f["method"].split("::")[0])
    }
    classes = sorted({method.split("::")[0] for method, _, _ in frames})
    command = [program, "-J-XX:TieredStopAtLevel=1", "-p", "-c", "-cp", classpath, *classes]
    theirs, owner, method = collections.defaultdict(list), None, None
    for line in subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace").split("\n"):
        if match := re.match(r"(?:\w[\w ]* )?(?:class|interface) ([\w.$]+)", line):
            owner = match[1]
        elif match := re.match(r"  (?=\S).*?([\w.$]+)\(|  static \{", line):
            method = f"{owner}::{'<init>' if match[1] == owner else match[1] or '<clinit>'}"
        elif match := re.match(r"\s+(\d+): ([a-z]\w+)([^/{]*)(?:// (.*))?", line):
            theirs[method, int(match[1])].append(match.groups()[1:])
    for method, bci, operation in frames:
        overloads = [javap_operation(*parts) for parts in theirs[method, bci]]
        assert any(re.fullmatch(pattern, operation) for pattern in overloads), (method, bci, operation, overloads)
    return {"bytecodes": len(frames)}


with open(sys.argv[1], encoding="utf-8") as file:
    print(json.dumps({"assembly": assembly, "javap": javap}[sys.argv[2]](json.load(file), *sys.argv[3:])))
