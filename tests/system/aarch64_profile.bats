# A profile from aarch64, which tests/profiles/format-2.hotasm is, on this machine.
# bats file_tags=any-backend

load helpers

setup() {
	enter_directory
	start_daemon
	cp "$SOURCE"/tests/profiles/format-[12].hotasm .
}

without_llvm() {
	unshare --mount sh -ec 'for file in /usr/lib/*/libLLVM*; do mount --bind /dev/null "$file"; done; exec "$@"' sh "$@"
}

@test "an aarch64 profile is listed with its own instructions, arrows, loops and variables" {
	ctl report format-2.hotasm --format json >report.json
	expect '.trial.architecture == "aarch64" and total == 1225 and (method("seventy") | near(70; 1)) and .warnings == []
		and (.loops[0] | .method == "seventy" and .instructions == 4 and .vector_bits == 0)'
	run -0 ctl report format-2.hotasm
	grep -E '↗ +0x[0-9a-f]+: +madd +x0, x0, x3, x1 .*x0=value' <<<"$output"
	says "called from main (split.c:16)"
}

@test "a diff across architectures has methods and lines, and one within aarch64 instructions too" {
	run -0 ctl diff format-1.hotasm format-2.hotasm --method seventy
	says "is from x86-64 and format-2.hotasm from aarch64"
	grep -E 'noise +seventy' <<<"$output"
	[[ $output != *madd* && $output != *imul* ]]
	run -0 ctl diff format-2.hotasm format-2.hotasm --method seventy
	says madd
	[[ $output != *x86* ]]
}

@test "without LLVM an aarch64 listing has words and names the package, and an x86 report never loads it" {
	run -0 without_llvm hotasmctl report format-2.hotasm
	grep -E '↗ +0x[0-9a-f]+: +\.inst +0x9b030400 .*loop 1' <<<"$output"
	says "Install libllvm19"
	LD_DEBUG=files hotasmctl report format-2.hotasm 2>&1 >/dev/null | grep -c 'libLLVM.*dynamically loaded'
	LD_DEBUG=files hotasmctl report format-1.hotasm 2>loaded >/dev/null
	grep -q libc.so loaded
	run -1 grep LLVM loaded
}

@test "the released client refuses an aarch64 profile, and today's x86 profiles stay at format 1" {
	run -1 "$HOTASM_RELEASED/bin/hotasmctl" report ./format-2.hotasm
	says "it is in format 2"
	hotasmctl run -o today.hotasm -- true >/dev/null
	[[ $(od -An -j 8 -N 4 -t u4 today.hotasm) -eq 1 ]]
}
