# Runs a WebAssembly loop. Usage: with_wasmtime.py [PROFILER]
import sys
import wasmtime

config = wasmtime.Config()
if len(sys.argv) > 1:
    config.profiler = sys.argv[1]
store = wasmtime.Store(wasmtime.Engine(config))
module = wasmtime.Module(store.engine, '(module (func $spin (export "spin") (loop $again (br $again))))')
spin = wasmtime.Instance(store, module, []).exports(store)["spin"]
print("ready", flush=True)
spin(store)
