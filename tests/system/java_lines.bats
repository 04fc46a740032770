# Which Java line and compiler a sample gets, and when its nmethod is explained. Each test runs on every JDK.

load helpers

QUIET=('-XX:CompileCommand=quiet' -Xbatch -Xmx64m)
EXACT=(-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints)

@test "a stub's time never goes to an inlined method that did not call it" {
	check_with() {
		launch_java "${QUIET[@]}" "$@" '-XX:CompileCommand=dontinline,demo.Copy::'{tiny,step} demo.Copy
		profile 200 --stacks --frequency 1999
		kill -KILL "$PID"
		ctl report --format collapsed >stacks
		grep -q 'demo.Copy::step;.*arraycopy' stacks
		run -1 grep 'neverCopies.*arraycopy' stacks
	}
	check() {
		check_with
		check_with "${EXACT[@]}"
	}
	each_jdk check
}

# Does to a running JVM what async-profiler does when it attaches.
set_debug_non_safepoints() {
	local base library offset
	read -r base library < <(awk '/libjvm.so$/ { sub(/-.*/, "", $1); print $1, $6; exit }' "/proc/$PID/maps")
	offset=$(nm "$library" | awk '$3 == "DebugNonSafepoints" { print $1 }')
	[[ $offset ]]
	printf '\1' | dd of="/proc/$PID/mem" bs=1 seek=$((0x$base + 0x$offset)) conv=notrunc status=none
}

@test "a poll has its own line, and code from before DebugNonSafepoints was set stays approximate" {
	check() {
		launch_java "${QUIET[@]}" -XX:-TieredCompilation '-XX:CompileCommand=dontinline,demo.Poll::'{publish,step} demo.Poll
		set_debug_non_safepoints
		profile 200 --frequency 1999
		kill -KILL "$PID"
		expect 'warning("approximate-lines") != "" and all(listing("demo.Poll::step")[].frames[]; .approximate)'
		expect 'any(listing("demo.Poll::step")[]; (.text | test("^test.*\\(")) and .samples[0] != null and (.frames[0] | .method == "demo.Poll::spin" and .line == 9))'
	}
	each_jdk check
}

has_both_versions() {
	ctl report --format json >report.json
	expect '[.lines[] | select(.method | test("slowA")) | .line] | contains([13, 14, 113, 114])'
}

@test "interpreted time goes to its method and line, also after the class is redefined" {
	{ yes '' | head -100 && cat "$SOURCE/tests/workloads/java/demo/Redefine.java"; } >Redefine.java
	javac -nowarn --release 8 -d moved Redefine.java
	printf 'Premain-Class: demo.Redefine\nCan-Redefine-Classes: true\n' >manifest
	jar cfm agent.jar manifest
	check() {
		launch_java -Xint -javaagent:agent.jar demo.Redefine "$VERSION.class"
		begin --stacks --frequency 1999
		await_samples 400
		ln -s "moved/demo/Redefine\$Work.class" "$VERSION.class"
		wait_for "the old and the new lines" has_both_versions
		finish
		kill -KILL "$PID"
		expect 'method("demo.Redefine$Work::slowA") as $a | method("demo.Redefine$Work::slowB") as $b | $a + $b > 60 and (100 * $a / ($a + $b) | near(75; 10))'
	}
	each_jdk check
}

@test "unloaded code is explained while it exists, and what is lost is put down to its being freed" {
	check() {
		ctl run --backend "$BACKEND" --format json -- "$JDK/bin/java" -XX:+UseSerialGC -cp "$WORK/classes" demo.Unload "$WORK/classes" >report.json
		expect 'matching("Unload.Job::") > 20 and all(.warnings[]; .message | test("perf map") | not)'
		ctl report --format json --method 'demo.Unload$Job::' >report.json
		expect '[.regions[] | select(.source | test("^c[12]"))] | length > 0 and (max_by(.samples[0]).detail | test("explain") | not)'
	}
	each_jdk check
}

shows_graal() {
	launch_java -XX:+UnlockExperimentalVMOptions -XX:+EnableJVMCI -XX:+UseJVMCICompiler "$@" "${QUIET[@]}" "${EXACT[@]}" \
		'-XX:CompileCommand=compileonly,demo.Sum::'{total,weight} demo.Sum
	profile 400 --stacks --frequency 1999
	kill -KILL "$PID"
	expect '.regions[0] | .source == "graal, level 4" and (.method | test("^demo.Sum::total"))'
	expect 'source("c2, level 4") == 0 and warning("approximate-lines") == ""'
	expect 'any(.regions[0].instructions[].frames; map([.method, .line]) == [["demo.Sum::weight", 6], ["demo.Sum::total", 12]])'
	ctl report --format collapsed | grep 'demo.Sum::total' >stacks
	run -1 grep -v 'demo.Sum::main;demo.Sum::total' stacks
	run -1 grep truncated stacks
}

@test "Graal's code is called graal, and has its lines and whole stacks" {
	[[ ${HOTASM_GRAAL:-} || ${CI:-} ]] || skip "HOTASM_GRAAL is not set"
	JDK=$HOTASM_GRAAL_JDK
	shows_graal --upgrade-module-path "$HOTASM_GRAAL/compiler-25.0.1.jar" --module-path "$HOTASM_GRAAL"
	check() {
		if ((VERSION == 11)) && "$JDK/bin/java" --list-modules | grep -q jdk.internal.vm.compiler; then
			shows_graal
		fi
	}
	each_jdk check
}
