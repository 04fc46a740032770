# The page, in real browsers. The tests themselves are tests/page/*.test.mjs; this records the profiles that they read.
# bats file_tags=plain-only

load helpers

# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=900

# save NAME SAMPLES FLAGS...: a whole trial on $PID, which then ends.
save() {
	begin "${@:3}"
	await_samples "$2"
	ctl stop "$TRIAL" -o "$1.hotasm"
	kill -KILL "$PID"
}

record_java() {
	launch java -cp "$WORK/classes" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -XX:CompileCommand=quiet \
		-XX:CompileCommand=dontinline,demo.Sum::total demo.Sum overload
	save java 1500 --stacks
	# From its start, so that it has interpreted and approximate frames, and methods of several tiers.
	ctl run --stacks --whole-code --event cpu-clock,page-faults -o javac.hotasm --report-to /dev/null -- \
		javac -d classes "$SOURCE"/tests/workloads/java/demo/{Sum,Waits,Locks}.java
	launch java -cp "$WORK/classes" -Xmx32m demo.Waits
	save wall 2000 --event wall --frequency 199
}

record_native() {
	cp "$SOURCE/tests/workloads/own_lines.cc" .
	g++ -O2 -g -o own_lines own_lines.cc
	launch ./own_lines
	save native 1000 --stacks --frequency 2999
	build deep_calls gcc deep_calls.c -g -fno-optimize-sibling-calls
	launch ./deep_calls
	save deep 50 --stacks --stack-bytes 60K
	launch "$WORK/split" 100
	save flat 1000 --frequency 2999
	build wide gcc wide.c
	launch ./wide
	save cold 10000 --frequency 9999
	printf 'all: a b c\n%%:\n\tgcc -O2 -D_GNU_SOURCE -c -o $@ %s\n' "$SOURCE/tests/workloads/waiter.c" >Makefile
	ctl run -o build.hotasm --report-to /dev/null -- make -s -r -j2 a b c
	ctl run --frequency 2999 -o crowd.hotasm --report-to /dev/null -- sh -c 'seq 1200 | xargs -P 24 -n 1 true'
	launch "$WORK/waiter" 2000 6000
	save sleeper 200 --event wall --frequency 499
}

phase_has_samples() {
	ctl report "$TRIAL" --phase "$1" --format json >report.json && expect ".events[0].samples >= $2"
}

# mark_for NAME SAMPLES: a phase of $TRIAL, which lasts until it has that many samples.
mark_for() {
	ctl mark "$1" "$TRIAL"
	wait_for "samples in $1" phase_has_samples "$@"
}

has_dropped_samples() {
	ctl report "$TRIAL" --format json -o kept.hotasm >report.json && expect '.trial.dropped_seconds > 0'
}

record_phases() {
	launch "$WORK/split" 100
	local kept
	begin --keep 1s
	kept=$TRIAL
	begin --frequency 2999
	mark_for '<b>load' 600
	ctl pause "$TRIAL"
	ctl resume "$TRIAL"
	mark_for query 600
	mark_for '<b>load' "$(($(ctl report "$TRIAL" --format json | jq '.phases[0].samples[0]') + 600))"
	ctl stop "$TRIAL" -o phases.hotasm
	TRIAL=$kept wait_for "the recorder to drop samples" has_dropped_samples
	ctl stop "$kept"
	kill -KILL "$PID"
}

record_comparison() {
	cp "$SOURCE"/tests/workloads/{changed.c,workload.h} .
	gcc -O3 -g -o old changed.c
	gcc -O3 -g -DNEW -o new changed.c
	ctl compare --runs 3 --warmup 0 --stacks --frequency 2999 -o compared --report-to compared.html ./old ./new
	grep -q 'import "diff.js"' compared.html
}

record_hostile() {
	local program=$'<img src=x>\e[2J\n;\xff'
	cp "$WORK/jit" "$program"
	JIT_THREAD=$'</script><img\e\n' JIT_NAME=$'</script><img src=x>&method=#%;\e]0;x\a`|\xff' launch "./$program"
	save hostile 300 --stacks
}

setup_file() {
	export PROFILES=${HOTASM_PAGE_PROFILES:-$BATS_FILE_TMPDIR/profiles}
	[[ ! -d $PROFILES ]] || return 0
	enter_directory
	start_daemon
	# This one takes as long as all the others, and mostly sleeps.
	launch "$WORK/waiter" 2000 48000
	begin --stacks --duration 25.58s
	local long=$TRIAL
	record_java
	record_native
	record_phases
	record_comparison
	record_hostile
	TRIAL=$long await_end
	ctl stop "$long" -o long.hotasm
	mkdir "$PROFILES"
	cp -p ./*.hotasm own_lines.cc "$SOURCE"/tests/workloads/java/demo/Sum.java "$SOURCE"/tests/profiles/format-[12].hotasm "$PROFILES"
	cp -pr compared changed.c "$PROFILES"
	clean_up
}

setup() { :; }
teardown() { :; }

@test "the page works in Chromium" {
	BROWSER=chromium node "$WORK/page/all.mjs" 3>&-
}

@test "the page works in Firefox" {
	BROWSER=firefox node "$WORK/page/all.mjs" 3>&-
}
