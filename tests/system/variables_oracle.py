"""Checks notes on variables against gdb, which runs this script on a program.

notes.tsv has a file address and an instruction's comment on each line. gdb steps through the function $FUNCTION and
what it calls. A register must have the value that gdb gives the variable, and a stack slot its address. At least $LEAST
notes must be compared.
"""

import os
import re

import gdb

STEPS = int(os.environ.get("STEPS", 500))
NOTE = re.compile(r"(?:(-?0x\w+)?\((\w+)\)|(\w+))(=| was )(part of )?([\w.\[\]]+)(?: \(was (part of )?([\w.\[\]]+)\))?")


def values_of(frame, path):
    """Each variable of that name, in the inlined calls and blocks around the pc."""
    name, *parts = re.split(r"[.\[]", path.replace("]", ""))
    block = gdb.block_for_pc(frame.pc())
    while block and not block.is_static:
        for symbol in block:
            if symbol.name != name or not symbol.needs_frame:
                continue
            try:
                value = symbol.value(frame)
                for part in parts:
                    value = value[int(part) if part.isdigit() else part]
                value.fetch_lazy()
                yield value
            except gdb.error:
                pass
        block = block.superblock


def bytes_of(value):
    gdb.set_convenience_variable("copy", value)
    return bytes(
        int(gdb.parse_and_eval(f"((unsigned char[{value.type.sizeof}])$copy)[{i}]")) for i in range(value.type.sizeof)
    )


def is_in_register(frame, register, path, is_part):
    held = bytes_of(frame.read_register(re.sub(r"^(r\d+)b$", r"\1l", register)))
    for value in values_of(frame, path):
        if is_part:
            return True
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value().address
        try:
            wanted = bytes_of(value)
        except gdb.error:
            continue
        if wanted[: len(held)] == held[: len(wanted)]:
            return True
    return False


def is_at(frame, address, path, is_part):
    for value in values_of(frame, path):
        # gdb gives no address for a reference or for a variable in pieces, so their bytes are compared.
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value().address
        if value.address is not None:
            if 0 <= address - int(value.address) < value.type.sizeof:
                return True
        elif is_part or bytes_of(value) == bytes(gdb.selected_inferior().read_memory(address, value.type.sizeof)):
            return True
    return False


def claims_of(frame, comment):
    """For each claim, its text, when it may hold (0 before the instruction, 1 after), and its check."""
    for text in comment.split(", "):
        note = NOTE.fullmatch(text)
        if not note:
            continue
        displacement, base, register, verb, is_part, path, was_part, was = note.groups()
        if base:
            address = int(frame.read_register(base)) + int(displacement or "0", 16)
            yield text, (0, 1), (is_at, address, path, is_part)
            continue
        yield text, (0,) if verb == " was " else (1,) if was else (0, 1), (is_in_register, register, path, is_part)
        if was:
            yield text, (0,), (is_in_register, register, was, was_part)


def main():
    with open("notes.tsv", encoding="utf-8") as file:
        comments = {int(address, 16): text for address, text in (line.rstrip("\n").split("\t") for line in file)}
    function = f"'{os.environ['FUNCTION']}'"
    gdb.execute("set language c++")
    file_address = int(gdb.parse_and_eval(f"(long)&{function}"))
    gdb.execute(f"break *{function}")
    gdb.execute("run")
    gdb.execute("delete")
    bias = gdb.newest_frame().pc() - file_address
    gdb.execute("set suppress-cli-notifications on")
    compared, wrong = 0, []
    for _ in range(STEPS):
        frame = gdb.newest_frame()
        vaddr = frame.pc() - bias
        claims = list(claims_of(frame, comments.pop(vaddr, "")))
        compared += len(claims)
        for moment in 0, 1:
            claims = [(text, when, c) for text, when, c in claims if moment not in when or not c[0](frame, *c[1:])]
            while moment == 0 and gdb.newest_frame().pc() - bias == vaddr:
                gdb.execute("stepi", to_string=True)
            frame = gdb.newest_frame()
        wrong += [f"{vaddr:#x}: {text}" for text, _, _ in claims]
    print(f"compared {compared}, wrong: {wrong}")
    assert not wrong and compared >= int(os.environ["LEAST"])
    print("gdb agrees")


main()
