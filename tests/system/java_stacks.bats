# The stacks of a JVM, in code whose frames are hard to unwind. Each test runs on every JDK that is installed.

load helpers

KINDS=(trig exceptions cloning subtypes copying barriers)

# samples PATTERN: how many samples in the file `stacks` have a stack that matches.
samples() {
	grep -E -- "$1" stacks | awk '{ sum += $NF } END { print sum + 0 }'
}

# has_stacks PATTERN LEAST: the running trial has that many such samples.
has_stacks() {
	ctl report --format collapsed >stacks
	(($(samples "$1") >= $2))
}

# Code that the JVM replaces while it warms up costs a few stacks, more so on a busy machine.
are_nearly_whole() {
	local cut all
	cut=$(samples '^\[truncated\]')
	all=$(samples '')
	echo "$cut of $all stacks are truncated"
	grep '^\[truncated\]' stacks | cut -c -200 | head -n 20
	((all > 0 && cut * 100 <= all * 3))
}

@test "stacks pass through pushed registers, stubs and exceptions, and no caller is left out or made up" {
	check() {
		local flags=()
		((VERSION < 17)) || flags=(-XX:+UseZGC)
		launch_java -Xmx64m "${flags[@]}" -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,demo.Frames::*' \
			demo.Frames "${KINDS[@]}"
		begin --stacks --frequency 2999
		HOTASM_TEST_POLL=0.3 wait_for "samples in the workload" has_stacks 'Frames::loop' 3000
		ctl stop "$TRIAL" --format collapsed >stacks
		kill -KILL "$PID"
		are_nearly_whole
		local kind
		for kind in "${KINDS[@]}"; do
			(($(samples "Frames::loop;demo.Frames::outer;demo.Frames::middle;demo.Frames::$kind") > 0))
		done
		(($(samples 'Frames::cloning;.*(Copy|copy)') > 0))
		# What is left of a whole stack without all other methods is a beginning of the one true chain.
		grep -Ev '\[(truncated|unknown)\]' stacks |
			jq -Rr '[scan("Frames::([a-z]+)[; ]")[0] | select(. != "main")] | join(" ")' | sort -u >chains
		run -1 grep -Ev '^(loop( outer( middle( (trig|cloning|subtypes|copying|barriers|exceptions( thrower){0,9}))?)?)?)?$' chains
	}
	each_jdk check
}

@test "a JVM that is profiled from its start has whole stacks" {
	check() {
		ctl run --backend "$BACKEND" --stacks --frequency 4999 --format collapsed -- \
			"$JDK/bin/java" -cp "$WORK/classes" demo.Steady | grep 'Steady::work' >stacks
		are_nearly_whole
		(($(samples 'Steady::main;demo.Steady::work') > 0))
	}
	each_jdk check
}

@test "a stack goes from Java through C and back, by the foreign function API" {
	check() {
		"$JDK/bin/javac" -d newer "$SOURCE/tests/workloads/java/newer/Foreign.java"
		launch "$JDK/bin/java" -cp newer Foreign
		begin --stacks --frequency 2999
		HOTASM_TEST_POLL=0.3 wait_for "upcalls" has_stacks 'Foreign::main;.*sort.*;upcall_stub;~?java.lang.invoke' 100
		ctl stop "$TRIAL" --format collapsed >stacks
		kill -KILL "$PID"
		are_nearly_whole
	}
	each_jdk check 22
}
