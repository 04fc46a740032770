"""Passes one client's connection on to $HOTASM_SOCKET. Usage: watch_fetches.py SOCKET

It saves each profile that the daemon sends as fetched.N.hotasm, and then prints the trial's count of its samples.
"""

import itertools
import os
import socket
import struct
import sys
import threading

from fetch_since import fields, framed, profile_file


def pass_requests(client, daemon):
    while data := client.recv(65536):
        daemon.sendall(data)
    daemon.shutdown(socket.SHUT_WR)


def main(path):
    listener = socket.create_server(path, family=socket.AF_UNIX)
    print("ready", flush=True)
    client, daemon = listener.accept()[0], socket.socket(socket.AF_UNIX)
    daemon.connect(os.environ["HOTASM_SOCKET"])
    threading.Thread(target=pass_requests, args=(client, daemon), daemon=True).start()
    replies, numbers = daemon.makefile("rb"), itertools.count(1)
    while header := replies.read(4):
        message = replies.read(struct.unpack("<I", header)[0])
        reply = fields(message)
        profile = replies.read(reply.get(4, 0))
        if profile:
            with open(f"fetched.{next(numbers)}.hotasm", "wb") as file:
                file.write(profile_file(reply[3], profile))
            print(fields(reply[3]).get(15, 0), flush=True)
        client.sendall(framed(message) + profile)


main(sys.argv[1])
