# Where the jumps of compiled Java code lead, and what it reads of the JVM's own data.

load helpers

# has COMMENT...: each of these patterns matches a comment in the listing of the hot method.
has() {
	local pattern
	for pattern; do
		expect "any(listing(\"demo.Exits::work\")[].comment; test(\"$pattern\"))"
	done
}

profile_exits() {
	launch_java -Xmx64m -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,demo.Exits::work \
		-XX:+UnlockExperimentalVMOptions "$@" demo.Exits
	begin --frequency 4999
	await_samples 500
	finish --method demo.Exits::work
	kill -KILL "$PID"
	has 'TLAB top' 'TLAB end' 'allocation slow path' '^lock slow path' 'stack bang' 'implicit null check' '^to ~Exits.java:[12]'
}

@test "a JSON library's traps, null checks and polls are those that the JVM logs, and its jumps are explained" {
	check() {
		local print=()
		((VERSION < 17)) || print=('-XX:CompileCommand=print,com.google.gson.stream.*::*')
		launch "$JDK/bin/java" -cp "$WORK/benchmarks.jar" -Xmx128m -XX:+UseG1GC -XX:-TieredCompilation -Xbatch \
			-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -XX:+LogCompilation -XX:LogFile=log.xml \
			-XX:-DisplayVMOutput -XX:CompileCommand=quiet "${print[@]}" demo.Json 1000
		begin --frequency 4999
		await_samples 4000
		finish --hot-threshold 0.2% --top 200
		# The JVM puts its log together as it exits.
		kill -TERM "$PID"
		wait "$PID" || true
		ctl report "$TRIAL" --format json --method 'com.google.gson.stream.*' >whole.json
		python3 "$SOURCE/tests/system/side_exits.py" report.json whole.json log.xml "$VERSION"
		rm log.xml
	}
	each_jdk check
}

@test "slow paths, barriers, cards and fields of the thread are named for C1 and C2" {
	check() {
		profile_exits -XX:+UseG1GC -XX:-TieredCompilation
		has 'G1 is marking' 'SATB queue index' 'card queue index' 'card mark' 'pre-barrier' 'post-barrier' 'trap: range_check'
		((VERSION < 11)) || has 'polling page'
		((VERSION < 17)) || has 'poll word' 'stops at a safepoint'
		((VERSION < 21)) || has 'nmethod entry barrier' 'entry barrier slow path'
		profile_exits -XX:+UseSerialGC -XX:TieredStopAtLevel=1
		has 'card table' 'card mark' 'throws: index out of bounds' 'throws ClassCastException' 'implicit zero check'
		if ((VERSION >= 21)); then
			profile_exits -XX:+UseZGC -XX:-TieredCompilation
			has 'GC (load )?barrier slow path'
			expect 'all(listing("demo.Exits::work")[].comment; test("card|G1|pending exception") | not)'
		fi
	}
	each_jdk check
}
