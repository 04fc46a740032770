"""Takes turns at parsing Python and sorting with NumPy. A line "N" asks for N turns, and gets their ns."""

import ast
import difflib
import inspect
import sys
import time

import numpy

SOURCE = inspect.getsource(difflib)
NUMBERS = numpy.random.default_rng(1).random(200_000)


def turn():
    for _ in range(3):
        ast.unparse(ast.parse(SOURCE))
        numpy.fft.rfft(numpy.sort(NUMBERS))


print("ready", flush=True)
for line in sys.stdin:
    start = time.monotonic_ns()
    for _ in range(int(line)):
        turn()
    print(time.monotonic_ns() - start, flush=True)
