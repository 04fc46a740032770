"""Python whose frames are hard to capture. Usage: captured.py threads|fork|wild"""

import ctypes
import gc
import hashlib
import os
import signal
import sys
import threading
import time


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def rest():
    time.sleep(3600)


def hash_without_the_gil():
    data = bytes(1 << 20)
    while True:
        hashlib.sha256(data)


def recurse(depth):
    return recurse(depth - 1) if depth else rest()


def work_for(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))


def in_child():
    work_for(0.01)
    rest()


def fork_then_exec():
    """Works until SIGUSR1, and then forks. At the next it becomes the workload "threads"."""
    while not signal.sigtimedwait([signal.SIGUSR1], 0):
        work_for(0.01)
    for _ in range(20):
        if os.fork() == 0:
            in_child()
        time.sleep(0.02)
    print("forked", flush=True)
    signal.sigwait([signal.SIGUSR1])
    os.execv(sys.executable, [sys.executable, __file__, "threads"])


def word_at(address):
    return ctypes.c_uint64.from_address(address)


def make_long_chain(length):
    """Frames whose every field points to the next, but for their code, which is nowhere."""
    words = (ctypes.c_uint64 * (16 * length))()
    for index in range(16 * (length - 1)):
        is_code = index % 16 == (4 if sys.version_info < (3, 12) else 0)
        words[index] = 8 * index if is_code else ctypes.addressof(words) + 128 * (index // 16 + 1)
    return words


def misled(caller, is_busy, done):
    """Gives this frame another caller, by default itself. It never returns, so Python does not notice."""
    frame = id(sys._getframe())
    if sys.version_info >= (3, 11):
        frame = word_at(frame + 24).value
    link = 24 if sys.version_info < (3, 11) else 48 if sys.version_info < (3, 12) else 8
    word_at(frame + link).value = caller or frame
    done.release()
    while is_busy:
        pass
    time.sleep(3600)


def main(mode):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    if mode == "threads":
        start(hash_without_the_gil)
        start(recurse, 400)
    elif mode == "wild":
        gc.disable()
        chain, done = make_long_chain(1000), threading.Semaphore(0)
        for caller in 0, 8, 0xFFFFFFFF81000000, ctypes.addressof(chain):
            for is_busy in False, True:
                start(misled, caller, is_busy, done)
                done.acquire()
    print("ready", flush=True)
    if mode == "fork":
        fork_then_exec()
    rest()


main(sys.argv[1])
