"""Brings threads to rest in all kinds of frames, and writes what Python says of them to expected.json. The main thread
then spins, on one line."""

import asyncio
import collections
import ctypes
import itertools
import json
import os
import sys
import threading
import time

NEVER, _ = os.pipe()
rest = lambda: os.read(NEVER, 1)  # noqa: E731 (on one line, so that a thread that has entered it is as good as at rest)


def generator():
    yield 1
    yield rest()


def delegating():
    yield from generator()


def in_generator():
    for _ in (item for item in delegating()):
        pass


async def awaited():
    await asyncio.sleep(0)
    rest()


async def awaiting():
    await awaited()


def in_coroutine():
    asyncio.run(awaiting())


def compare(first, second):
    return rest()


def through_c():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    sorted([1], key=lambda _: ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback))


class Größe:
    def __init__(self, count):
        if count == 999:
            self.休む()

    def 休む(self):
        try:
            raise ValueError
        except ValueError:
            rest()


def in_warm_constructor():
    for count in range(1000):
        Größe(count)


def in_far_line():
    exec(compile("x = 1" + "\n" * 700 + "[rest() for _ in 'x']", "/\U0001f40d/far.py", "exec"))


def describe(frame):
    while frame:
        code = frame.f_code
        yield [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]
        frame = frame.f_back


def report(threads):
    while any(sys._current_frames()[thread.ident].f_code is not rest.__code__ for thread in threads):
        time.sleep(0.001)
    stacks = {thread.native_id: list(describe(sys._current_frames()[thread.ident])) for thread in threads}
    stacks[os.getpid()] = list(describe(sys._getframe(1)))
    with open("expected.json", "w") as file:
        json.dump(stacks, file)
    # Only once the caller is spinning does this print.
    return itertools.chain(map(os.write, [1], [b"ready\n"]), itertools.repeat(None))


def main():
    targets = [in_generator, in_coroutine, through_c, in_warm_constructor, in_far_line]
    threads = [threading.Thread(target=target, daemon=True) for target in targets]
    for thread in threads:
        thread.start()
    collections.deque(report(threads), maxlen=0)


main()
