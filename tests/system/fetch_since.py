#!/usr/bin/env python3
"""Sends FetchSince to $HOTASM_SOCKET, as push and top do. Usage: fetch_since.py TRIAL SINCE [hang-up]

Unless it hangs up at once, it saves the reply's profile as range.hotasm, and prints its since_ns, its until_ns, and 1
if its trial has ended or else 0.
"""

import os
import socket
import struct
import sys

VERSION = 3


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def read_varint(data, at):
    value = shift = 0
    while data[at] & 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data):
    """By number. The replies have only varints and fields with a length."""
    found, at = {}, 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        found[tag >> 3] = value
    return found


def framed(message):
    return struct.pack("<I", len(message)) + message


def profile_file(trial, profile):
    return b"hotasm\n\0" + struct.pack("<I", 1) + framed(trial) + struct.pack("<Q", len(profile)) + profile


def main(trial, since, way="wait"):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(60)
        connection.connect(os.environ["HOTASM_SOCKET"])
        body = field(1, field(1, trial.encode())) + field(2, int(since))
        connection.sendall(framed(field(1, VERSION) + field(11, body)))
        if way == "hang-up":
            return
        stream = connection.makefile("rb")
        reply = fields(stream.read(struct.unpack("<I", stream.read(4))[0]))
        if 2 in reply:
            sys.exit(reply[2].decode())
        profile = stream.read(reply.get(4, 0))
    with open("range.hotasm", "wb") as file:
        file.write(profile_file(reply[3], profile))
    print(reply.get(7, 0), reply.get(8, 0), int(13 in fields(reply[3])))


if __name__ == "__main__":
    main(*sys.argv[1:])
