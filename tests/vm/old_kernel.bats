#!/usr/bin/env bats
# In a guest with Linux 5.10.

load helpers

@test "a kernel that is too old gets a message that says so" {
	set_kernel kernel.perf_event_paranoid=2
	run -125 private run -- touch ran
	says "too old"
	says 5.15
	[[ ! -e ran ]]
	run -1 private doctor
	grep -E '^cannot +kernel .*too old' <<<"$output"
	run -125 env -u HOTASM_SOCKET hotasmctl run -- true
	says "too old"
}
