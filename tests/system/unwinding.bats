# Stacks that are hard to unwind, and what the report says of those that are not whole. Tests in which the backend
# matters name it themselves.
# bats file_tags=any-backend

load helpers

has_stack() {
	ctl report "$TRIAL" --format collapsed | grep -qE -- "$1"
}

# stacks PROGRAM MODE FLAGS...: profiles a mode of workloads/frames.c. A spinning function needs few samples. With
# AWAITED set, it goes on until a stack matches that.
stacks() {
	launch "./$1" "$2"
	TRIAL=$(ctl start --pid "$PID" --stacks --frequency 2999 "${@:3}")
	await_samples 100
	[[ -z ${AWAITED-} ]] || wait_for "a stack that matches $AWAITED" has_stack "$AWAITED"
	finish
	kill -KILL "$PID"
	wait "$PID" 2>/dev/null || true
	ctl report "$TRIAL" --format collapsed >stacks 2>/dev/null
}

# share LEAST-PERCENT PATTERN: so many of the samples have a collapsed stack that matches.
share() {
	PATTERN=$2 awk -v least="$1" '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { some += $NF }
		END { exit all < 100 || 100 * some < least * all }' stacks || {
		echo "too few match $2"
		cut -c1-400 stacks
		return 1
	}
}

has_whole_stack() {
	has_stack '^[^[].*;run_thread;outer;sparse;plain '
}

NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

@test "rules that need a scratch register or the red zone reach the start, on both backends" {
	build frames gcc frames.c -fno-omit-frame-pointer
	local backend mode
	for backend in bpf perf; do
		for mode in in_rax below_sp saved_rbp; do
			stacks frames "$mode" --backend "$backend"
			share 90 "^_start;.*;main;outer;${mode}[; ]"
		done
	done
}

@test "the advice to use bpf for the red zone helps" {
	build frames gcc frames.c
	stacks frames only_below_sp --backend perf
	share 90 '^\[truncated\];only_below_sp '
	expect 'warning("truncated-stacks") | test("below the stack pointer.*Use --backend bpf") and (test("stack-bytes") | not)'
	stacks frames only_below_sp --backend bpf
	share 90 '^_start;.*;main;outer;only_below_sp '
	expect 'warning("truncated-stacks") == ""'
}

@test "assembly without a table is unwound by its instructions, or not at all" {
	build frames gcc frames.c -fno-omit-frame-pointer
	stacks frames realigned
	share 90 '^_start;.*;main;outer;realigned;thin;no_table '
	stacks frames lost
	share 90 '^\[truncated\];lost '
	expect 'warning("truncated-stacks") | test("frames that has no unwind table") and (test("stack-bytes") | not)'
}

@test "compiled code without tables reaches its start, with frame pointers or not, stripped or not" {
	build chained gcc frames.c -O0 "${NO_TABLES[@]}"
	stacks chained sorting
	share 90 '^_start;.*;main;outer;sorting;.*qsort.*;compare;plain '
	strip chained
	stacks chained plain
	share 90 '^[^[;]+;__libc_start_main[^;]*;[^;]+;chained[^;]*;chained[^;]*;chained[^;]* '
	build musl musl-gcc frames.c "${NO_TABLES[@]}"
	stacks musl in_handler
	share 90 '^_start;.*;main;outer;in_handler;raise;.*;on_signal;plain '
	launch ./musl thread
	begin --stacks
	wait_for "a whole stack" has_whole_stack
}

@test "the stubs of every linker have their callers" {
	local flags
	for flags in -fuse-ld=lld -fuse-ld=mold -fuse-ld=gold -static; do
		build frames gcc frames.c "$flags"
		# Some processors put under 1% of the samples in the stubs.
		AWAITED='@plt ' stacks frames stubs
		run -0 grep '@plt ' stacks
		run -1 grep -v '^_start;.*;main;outer;stubs;[^;]*@plt ' <<<"$output"
		share 97 '^_start;.*;main;outer'
	done
}

@test "a 32-bit process reaches its start, on both backends, with tables or not" {
	build frames gcc frames.c "${I386[@]}"
	stacks frames sorting --backend perf
	share 90 '^_start;.*;main;outer;sorting;.*qsort.*;compare;plain '
	stacks frames in_handler --backend bpf
	share 90 '^_start;.*;main;outer;in_handler;.*;on_signal;plain '
	build frames gcc frames.c "${I386[@]}" -fuse-ld=lld "${NO_TABLES[@]}"
	stacks frames stubs
	share 95 '^_start;.*;main;outer'
}

@test "a coroutine's stack is whole, and a handler's on another stack says so" {
	build frames gcc frames.c
	stacks frames coroutine
	share 90 '^[^[;]+;run_coroutine;outer;plain '
	stacks frames other_stack
	share 90 '^\[truncated\];.*;on_signal;plain '
	expect 'warning("truncated-stacks") | test("on another stack") and (test("stack-bytes") | not)'
}

@test "a frame with untouched pages cuts only the first copies, on both backends" {
	build frames gcc frames.c -fno-stack-clash-protection
	local backend
	for backend in bpf perf; do
		launch ./frames thread
		TRIAL=$(ctl start --pid "$PID" --stacks --backend "$backend")
		wait_for "a whole stack" has_whole_stack
		finish
		kill -KILL "$PID"
		wait "$PID" 2>/dev/null || true
	done
}

@test "a deep stack names the limit that cut it, and raising that helps" {
	build frames gcc frames.c
	stacks frames deep --stack-bytes 60K
	expect 'warning("truncated-stacks") | test("limit \"frames\" of 1024, the most") and (test("aise") | not)'
	stacks frames sorting --stack-bytes 64
	expect 'warning("truncated-stacks") | test("Raise --stack-bytes")'
	reload "stack-bytes = 64"
	stacks frames sorting
	expect 'warning("truncated-stacks") | test("limit \"stack-bytes\" of 64. An administrator can raise") and (test("--stack") | not)'
	reload "frames = 4"
	stacks frames sorting
	expect 'warning("truncated-stacks") | test("limit \"frames\" of 4. An administrator can raise")'
	reload ""
	stacks frames sorting --stack-bytes 8K
	expect 'warning("truncated-stacks") == ""'
}
