"""Makes and frees functions without end, which differ only in their names and files. Each calls the function of its own
letter, so a stack shows whether it has the right name."""

import itertools
import time

LETTERS = "abcdefg"
for letter in LETTERS:
    exec(f"def spin_{letter}(end):\n    while time.monotonic() < end: pass")

addresses = set()
for turn in itertools.count():
    letter = LETTERS[turn % len(LETTERS)]
    names = {"spin": globals()[f"spin_{letter}"]}
    exec(compile(f"def made_{letter}{turn % 10}(end): spin(end)", f"made_{letter}.py", "exec"), names)
    function = names.pop(f"made_{letter}{turn % 10}")
    addresses.add(id(function.__code__))
    # Now and then, one lives for long enough to be read.
    function(time.monotonic() + (0.05 if turn % 400 == 399 else 0.0002))
    del function
    if turn == 100 and len(addresses) < 50:
        print("ready", flush=True)
