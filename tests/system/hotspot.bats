# HotSpot, read from outside. Each test runs on every JDK that is installed.

load helpers

# Keeps the hot method a method of its own, however warm its caller gets.
APART=('-XX:CompileCommand=quiet' '-XX:CompileCommand=dontinline,demo.Sum::total')
EXACT=(-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints)

shows_the_hot_method() {
	profile 2000 --frequency 1999
	kill -KILL "$PID"
	expect '.regions[0] | .source == "c2, level 4" and (.method | test("^demo.Sum::(total|main)$")) and (.detail | test("compile id"))'
	expect 'any(.regions[0].instructions[]; .text | test("^xor")) and source("[unknown]") < 0.5'
}

# bats test_tags=core
@test "a warm JVM with no flags shows its hot method and instructions, and that its lines are approximate" {
	check() {
		launch_java demo.Sum
		shows_the_hot_method
		expect '(warning("approximate-lines") | test("DebugNonSafepoints"))'
		ctl report | grep -q '; ~.*Sum.java:\(11\|12\)'
	}
	each_jdk check
}

@test "so does one with ZGC, one without tiered compilation, and one in a container" {
	check() {
		if ((VERSION >= 11)); then
			launch_java -XX:+UnlockExperimentalVMOptions -XX:+UseZGC -Xmx200m demo.Sum
			shows_the_hot_method
		fi
		launch_java -XX:-TieredCompilation demo.Sum
		shows_the_hot_method
		launch_container "$JDK/bin/java" -cp "$WORK/classes" demo.Sum
		shows_the_hot_method
	}
	each_jdk check
}

@test "with DebugNonSafepoints, lines and inlined methods are those of PrintAssembly" {
	check() {
		launch_java "${APART[@]}" "${EXACT[@]}" '-XX:CompileCommand=print,demo.Sum::total' -Xbatch demo.Sum
		profile 700
		expect 'any(listing("demo.Sum::total")[].frames; map([.method, .line]) == [["demo.Sum::weight", 6], ["demo.Sum::total", 12]])'
		expect 'warning("approximate-lines") == "" and percent(.lines[] | select(.file == "Sum.java" and (.line | IN(6, 11, 12)))) > 80'
		# Older JDKs print no code without hsdis.
		((VERSION < 17)) || oracle assembly "out.$PID" demo.Sum::total
		kill -KILL "$PID"
	}
	each_jdk check
}

@test "overloads, entry points, polls, called methods and the interpreter have names" {
	check() {
		launch_java "${APART[@]}" demo.Sum overload
		profile 500
		finish --method 'demo.Sum::total(int'
		kill -KILL "$PID"
		expect 'method("demo.Sum::total(int[])") > 10 and method("demo.Sum::total(long[])") > 10'
		expect '[listing("demo.Sum::total(int[])")[].comment] | any(test("Verified Entry")) and any(test("Exception Handler")) and any(test("safepoint poll")) and any(test("Trap|Deopt.*Blob"))'
		launch_java -XX:-TieredCompilation '-XX:CompileCommand=exclude,demo.Sum::weight' demo.Sum
		profile 700
		kill -KILL "$PID"
		expect 'source("interpreter") > 20 and any(.methods[]; .source == "interpreter" and (.method | test("^(imul|iadd|ireturn|iload.*)$"))) and source("[unknown]") < 1'
	}
	each_jdk check
}

@test "javac's methods and address ranges agree with jcmd Compiler.codelist" {
	check() {
		launch_java demo.Compile "sources$VERSION"
		begin --frequency 1999
		local samples
		for samples in 3000 6000; do
			await_samples "$samples"
			((VERSION < 11)) || as "$ALICE" "$JDK/bin/jcmd" "$PID" Compiler.codelist >"codelist.$samples"
		done
		finish
		kill -KILL "$PID"
		expect 'source("libjvm.so") > 5 and matching("^com.sun.tools.javac") > 1 and source("runtime stub") > 0 and source("[unknown]") < 2'
		((VERSION < 11)) || oracle codelist codelist.*
	}
	each_jdk check
}

# bats test_tags=any-backend
@test "javac's warm code is annotated, and its cold code has the lines of its samples" {
	has_cold_code() {
		(($(ctl report "$TRIAL" --format json | grep -o 'to annotate' | wc -l) >= 300))
	}
	check() {
		# C1's profiling code is large and soon there, so the profile is quick to outgrow a small one.
		launch_java -XX:TieredStopAtLevel=3 -XX:CompileThresholdScaling=0.1 demo.Compile "sources$VERSION"
		begin --frequency 9999
		await_samples 15000
		wait_for "cold code" has_cold_code
		kill -KILL "$PID"
		await_end
		finish --hot-threshold 0.00005
		expect '[.regions[] | select(.detail // "" | test("to annotate"))] | length > 0 and any(.[].instructions[]; .samples[0] > 0 and (.frames | length) > 0)'
		expect 'total as $total | [.regions[] | select((.source | test("^c[12]")) and .samples[0] * 1000 > $total)] | all(.detail | test("to annotate") | not)'
		expect 'any(.regions[] | select(.source | test("^c[12]")) | .instructions[]; .comment | test("Entry Point"))'
	}
	each_jdk check 21
}

@test "under class unloading and a small code cache, no sample gets another method, and SIGKILL loses nothing" {
	check() {
		launch_java -Xbatch -XX:ReservedCodeCacheSize=4m -Xmx64m demo.Churn "$WORK/classes"
		begin --frequency 4999
		await_samples 13000
		# The JVM frees more code, and dies, before the resolver looks again.
		local resolver
		resolver=$(resolver_pid)
		kill -STOP "$resolver"
		await_samples 15000
		kill -KILL "$PID"
		wait "$PID" || true
		kill -CONT "$resolver"
		await_end
		finish
		expect '.trial.end == "exited" and total >= 15000 and ([.methods[] | select(.method | test("Work[0-9]+::apply"))] | length) > 100'
		# Addresses were indeed used again.
		expect '[.regions[] | select(.method | test("Work[0-9]+::apply"))] | group_by(.start[:-2]) | any(map(.method) | unique | length > 1)'
		local digit
		# Each class runs on a thread of its own name, so its methods appear under no other.
		for digit in 0 1 2 3 4 5 6 7 8 9; do
			finish --thread "Work*$digit"
			expect "[.methods[].method | select(test(\"Work[0-9]+::\"))] | length > 0 and all(test(\"$digit::\"))"
		done
	}
	each_jdk check
}

has_source() {
	ctl report --format json | jq -e --arg source "$1" 'any(.sources[]; .source == $source)'
}

@test "with JVMCI merely enabled, C2's code is still called c2" {
	check() {
		launch_java -XX:+UnlockExperimentalVMOptions -XX:+EnableJVMCI demo.Sum
		begin
		wait_for "code at level 4" has_source "c2, level 4"
		kill -KILL "$PID"
	}
	each_jdk check 11
}

@test "a JVM that cannot be read falls back to its perf map, with a warning" {
	cp "$WORK/jit" libjvm.so
	launch ./libjvm.so
	profile 200
	expect 'method("alpha loop") > 80 and (warning("unknown-jvm") | test("perf map"))'
}
