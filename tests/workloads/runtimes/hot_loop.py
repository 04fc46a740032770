# A loop that CPython's JIT compiles.
def work(n):
    s = 0
    for i in range(n):
        s = (s + i) & 255
    return s


work(10**5)
print("ready", flush=True)
while True:
    work(10**6)
