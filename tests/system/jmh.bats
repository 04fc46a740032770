# -prof hotasm, with a real JMH.
# bats file_tags=plain-only

load helpers

PLUGIN=$HOTASM_PREFIX/share/java/hotasm-jmh.jar
# JMH's lock file may be another user's.
export JAVA_TOOL_OPTIONS='-Djmh.ignoreLock=true -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8'

jmh() {
	ctl jmh "$WORK/benchmarks.jar" "$@"
}

no_trial_runs() {
	ctl list --format json | jq -e 'all(.trials[]; .end != "running")'
}

@test "several forks and threads print hot regions with Java lines, and a table of the forks" {
	check() {
		# Nothing but Java is on the PATH: no perf, and hotasmctl is found by itself.
		run -0 as "$ALICE" env PATH="$JDK/bin" "$(command -v hotasmctl)" jmh "$WORK/benchmarks.jar" Bench.sum -f 2 -t 2
		says 'Secondary result "demo.Bench.sum:asm"'
		[[ $output =~ VM\ version:\ JDK\ (1\.)?$VERSION ]]
		[[ $(grep -cF '....[Hottest Region 1]' <<<"$output") == 2 ]]
		grep -qE '; demo.Bench::(sum|weight) \(Bench.java:[0-9]+\)' <<<"$output"
		grep -qE '%  .*0x[0-9a-f]+:  (xor|add|shl|shr|sub|mov) ' <<<"$output"
		grep -A 7 -F '....[Forks]' <<<"$output" | grep -qE '^fork 2 +[0-9.]+ ns/op +[0-9.]+% +c[12], level . +demo\.'
		[[ $(grep -cE '^ +[2-7][0-9]\.[0-9]+% +tid ' <<<"$output") == 4 ]]
	}
	each_jdk check
}

@test "warm-up is not sampled, and the profile is kept under the benchmark's name" {
	jmh Bench.phases -wf 1 -prof 'hotasm:savePerfBin=true;savePerf=true;saveLog=true;savePerfBinTo=kept'
	ctl report kept/demo.Bench.phases-AverageTime-size-2000-fork1.hotasm --format json >report.json
	expect 'matching("inWarmUp") == 0 and matching("inMeasurement") > 50 and (.trial.seconds | . > 0.5 and . < 1.4)'
	expect '[.phases[].name] == ["iteration 1", "iteration 2"] and (.processes | length) == 1'
	expect 'matching("inMeasurement") > 50' demo.Bench.phases-*-fork1.json
	grep -q 'Verified Entry Point' demo.Bench.phases-*-fork1.log
	[[ $(find kept -type f | wc -l) == 1 ]]
}

@test "perfasm's options keep their meaning" {
	run -0 jmh Bench.sum -prof 'hotasm:events=cpu-clock,page-faults;frequency=2000;wholeCode=true;intelSyntax=true;top=1;showCounts=norm;drawIntraJumps=false;skipAsm=true;hotThreshold=0.5;length=300'
	says "cpu-clock,page-faults at 2000 Hz for 0.300 s"
	says "Counts are per operation"
	says 'NOTE: skipAsm has no effect'
	says '(>50.00% "cpu-clock" events)'
	grep -qE ':  (xor|add) +[er][a-z0-9]+,' <<<"$output"
	[[ $output != *↗* ]]
	run -0 jmh Bench.phases -prof 'hotasm:delay=0;tooBigThreshold=2;mergeMethods=true;showCounts=raw'
	says "inWarmUp"
	says "too big to display"
}

@test "with the jar on the class path, -lprof lists it, even where it cannot work" {
	run -0 as "$ALICE" java -cp "$WORK/benchmarks.jar:$PLUGIN" org.openjdk.jmh.Main -lprof
	says "hotasm: Hottest regions"
	run -0 as "$ALICE" env HOTASMCTL=/nowhere java -cp "$WORK/benchmarks.jar:$PLUGIN" org.openjdk.jmh.Main -lprof
	says "cannot run /nowhere"
	[[ -f $HOTASM_PREFIX/share/java/hotasm-jmh.pom ]]
}

@test "a missing hotasmctl, an unknown event or option and a refused trial fail before any benchmark" {
	fails_with() {
		run -1 jmh Bench.sum -prof "hotasm:$1"
		says "$2"
		[[ $output != *Iteration* ]]
	}
	fails_with hotasmctl=/nowhere "put hotasmctl on the PATH"
	fails_with events=cycels 'Did you mean "cycles"?'
	fails_with hotTreshold=0.1 'unknown option "hotTreshold"'
	fails_with hotThreshold=lots "needs a share"
	ctl list --format json | jq -e '.trials == []'
	reload "trials-per-user = 0"
	fails_with "" '"trials-per-user" is 0'
}

@test "a trial that is refused only in the fork fails the benchmark, rather than running it unprofiled" {
	printf '%s\n' '#!/bin/sh' 'case "$*" in *--control*) echo "refused on purpose"; exit 1 ;; esac' 'exec hotasmctl "$@"' >picky
	chmod 755 picky
	run -1 jmh Bench.sum -foe true -prof "hotasm:hotasmctl=$DIR/picky"
	says "refused on purpose"
}

@test "a benchmark that throws, or a fork that dies, leaves no running trial" {
	run jmh 'Bench.(throwing|dying)'
	says "on purpose"
	run jmh Bench.throwing -jvmArgs -DfailAt=2
	says "on purpose"
	run jmh Bench.throwing -f 0
	says "on purpose"
	wait_for "the trials to stop" no_trial_runs
	ctl list --format json | jq -e '.trials | length == 4'
}

@test "without forks there is still a report, and set-up between the hooks is in it" {
	JAVA_TOOL_OPTIONS+=" -DslowSetup=true" run -0 jmh Bench.phases -f 0 -wi 0
	says "....[Hottest Region 1]"
	says "NOTE: with no warm-up"
	grep -qE '% .* demo.Bench::(inSetup|sum)$' <<<"$output"
}

@test "a restart of the daemon in mid-measurement leaves the fork's score, and a report with a warning" {
	background "$ALICE" hotasmctl jmh "$WORK/benchmarks.jar" Bench.sum -foe true -wi 0 -i 1 -r 3s
	TRIAL=2 await_samples 100 # the first was the plugin's dry run
	stop_daemon
	start_daemon
	wait "$PID"
	run cat "out.$PID"
	says "....[Hottest Region 1]"
	says "The trial was interrupted"
}

@test "it works with a private daemon" {
	run -0 without_service jmh "$WORK/benchmarks.jar" Bench.sum
	says " demo.Bench::sum (Bench.java:"
	says "this daemon is not root"
}

@test "the option thread selects JMH's workers by their whole names" {
	run -0 jmh Bench.sum -t 2 -prof 'hotasm:thread=*worker*'
	grep -E ' tid [0-9]+ ' <<<"$output" | tee rows.txt
	[[ $(grep -oP ' tid [0-9]+ +\K\S+' rows.txt | sort -u | xargs) == "demo.Bench.sum-jmh-worker-1 demo.Bench.sum-jmh-worker-2" ]]
}

# bats test_tags=any-backend
@test "with the released hotasmctl or daemon there is a report, though no phases" {
	run -0 jmh Bench.sum -wi 0 -i 2 -prof "hotasm:hotasmctl=$HOTASM_RELEASED/bin/hotasmctl"
	says "....[Hottest Region 1]"
	ctl list --format json | jq -e '.trials[-1] | .end == "stopped" and .seconds > 0.4'
	stop_daemon
	PATH=$HOTASM_RELEASED/bin:$PATH start_daemon
	run -0 jmh Bench.sum -wi 0 -i 2
	says "....[Hottest Region 1]"
	[[ $output != *Upgrade* ]]
}
