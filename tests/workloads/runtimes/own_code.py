# Runs machine code that it wrote itself.
import ctypes
import mmap

memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
memory.write(b"\x48\x0f\xaf\xc0\xeb\xfa")  # 1: imul %rax,%rax; jmp 1b
print("ready", flush=True)
ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(memory)))()
