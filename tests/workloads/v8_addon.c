/* A Node addon that exports one function, which calls its argument from C code that keeps no frame pointer. Node-API is
 * a stable ABI, so the little that is used of it is declared here, and no headers need be installed. */
#include <stddef.h>

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **receiver, void **data);
int napi_call_function(void *env, void *receiver, void *function, size_t count, void **arguments, void **ret);
int napi_create_function(void *env, const char *name, size_t length, void *(*callback)(void *, void *), void *data,
			 void **ret);
void *napi_register_module_v1(void *env, void *exports);

static void *call_from_addon(void *env, void *info)
{
	size_t count = 1;
	void *function, *receiver, *result = NULL;
	napi_get_cb_info(env, info, &count, &function, &receiver, NULL);
	__asm__ volatile("xor %%ebp, %%ebp" : : : "rbp");
	napi_call_function(env, receiver, function, 0, NULL, &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	napi_create_function(env, "", 0, call_from_addon, NULL, &exports);
	return exports;
}
