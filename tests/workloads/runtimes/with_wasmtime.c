/* Runs a WebAssembly loop through wasmtime's C API. Usage: with_wasmtime [perfmap]
 * The library comes without its headers, so what is used of wasm.h and wasmtime.h is declared here. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
	WASMTIME_PROFILING_STRATEGY_PERFMAP = 3
};

struct vec {
	size_t size;
	void *data;
};

void *wasm_config_new(void);
void wasmtime_config_profiler_set(void *config, uint8_t strategy);
void *wasm_engine_new_with_config(void *config);
void *wasm_store_new(void *engine);
void *wasmtime_wat2wasm(const char *text, size_t size, struct vec *ret);
void *wasm_module_new(void *store, const struct vec *binary);
void *wasm_instance_new(void *store, const void *module, const struct vec *imports, void **trap);

int main(int argc, char **argv)
{
	const char *text = "(module (func $spin (loop $again (br $again))) (start $spin))";
	struct vec binary, imports = { 0 };
	void *config = wasm_config_new();
	if (argc > 1 && strcmp(argv[1], "perfmap") == 0)
		wasmtime_config_profiler_set(config, WASMTIME_PROFILING_STRATEGY_PERFMAP);
	void *store = wasm_store_new(wasm_engine_new_with_config(config));
	if (wasmtime_wat2wasm(text, strlen(text), &binary))
		return 1;
	void *module = wasm_module_new(store, &binary);
	puts("ready");
	fflush(stdout);
	wasm_instance_new(store, module, &imports, NULL);
	return 1;
}
