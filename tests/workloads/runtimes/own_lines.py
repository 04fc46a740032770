# Spends its time in native code that one line calls, part of it by way of the standard library.
import json


def work(numbers):
    return json.dumps(numbers)  # the hot line


print("ready", flush=True)
while True:
    work([0.1] * 9999)  # the caller
