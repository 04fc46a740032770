"""Spends its time in NumPy, with the GIL and without, and in plain Python.

Each call takes milliseconds. py-spy reads a running thread's frames one by one, and loses those that change meanwhile.
"""

import numpy

generator = numpy.random.default_rng(1)
VALUES = generator.random(200000)
MATRIX = generator.random((260, 260))


def sort_values():
    return numpy.sort(VALUES)


def multiply():
    return MATRIX @ MATRIX


def transform():
    return numpy.sin(VALUES).sum()


def squares(count):
    return [number * number for number in range(count)]


def plain():
    return sum(squares(30000))


def linear_algebra():
    multiply()
    transform()


def main():
    print("ready", flush=True)
    while True:
        sort_values()
        linear_algebra()
        plain()


main()
