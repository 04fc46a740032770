"""Spends its time in NumPy, with the GIL and without, and in plain Python."""

import numpy

generator = numpy.random.default_rng(1)
VALUES = generator.random(20000)
MATRIX = generator.random((120, 120))


def sort_values():
    return numpy.sort(VALUES)


def multiply():
    return MATRIX @ MATRIX


def transform():
    return numpy.sin(VALUES).sum()


def squares(count):
    for number in range(count):
        yield number * number


def plain():
    return sum(squares(3000))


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
