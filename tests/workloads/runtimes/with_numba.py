# Runs a loop that Numba compiles.
import numba


@numba.njit
def work(n):
    s = 1.0
    for i in range(n):
        s = s * 0.999 + i
    return s


work(1)
print("ready", flush=True)
while True:
    work(10**8)
