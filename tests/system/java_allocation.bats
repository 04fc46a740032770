# What a JVM allocates, and what becomes of its compilations, against the JVM's own figures.

load helpers

APART=('-XX:CompileCommand=quiet' '-XX:CompileCommand=dontinline,demo.Garbage::make' '-XX:CompileCommand=dontinline,demo.Garbage::tick')

has_finished() {
	grep -q '^done' "out.$PID" && (($(grep -c '^allocated' "out.$PID") == 3))
}

# Asking for a report makes the resolver catch up, so it has read the counters before the threads start.
has_begun() {
	trial_is '.seconds > 0' >/dev/null && ctl report "$TRIAL" >/dev/null
}

# record JAVA_FLAGS...
record() {
	rm -f go
	launch_java -Xmx32m -Xbatch "${APART[@]}" "$@" demo.Garbage
	begin --frequency 1999 --stacks --delay 50ms
	wait_for "the trial to begin" has_begun
	touch go
	wait_for "the workload to finish" has_finished
	finish --method demo.Garbage::
	kill -KILL "$PID"
}

bytes_of() {
	awk -v name="$1" '$1 == "allocated" && $2 == name { print $3 }' "out.$PID"
}

names_each_class() {
	expect '[listing("demo.Garbage::make")[].comment | capture("allocates (?<class>[^,;]+)").class] | unique == ["demo.Garbage$Point", "int[]", "java.lang.String[]"]'
	expect '[.allocations[].class] | contains(["demo.Garbage$Point", "int[]", "java.lang.String[]"])'
	expect 'percent(.allocations[]) > 0 and percent(.allocations[].slow_path) < percent(.allocations[])'
}

@test "allocated bytes agree with ThreadMXBean, allocations have their classes, and recompilations agree with the log" {
	check() {
		local name bytes
		record -XX:-TieredCompilation -XX:+PrintCompilation
		for name in old young; do
			bytes=$(bytes_of "$name")
			expect ".threads[] | select(.name == \"$name\").allocated | (.bytes | near($bytes; $bytes * 0.02)) and (.bytes_per_second * .seconds / .bytes | near(1; 0.01))"
		done
		expect ".threads[] | select(.name == \"brief\").allocated | .lower_bound and .bytes > 0 and .bytes < $(bytes_of brief) * 1.02"
		names_each_class

		local compiled discarded
		compiled=$(grep 'Garbage::tick (' "out.$PID" | grep -vc made)
		discarded=$(grep -c 'Garbage::tick (.*made not entrant' "out.$PID")
		((discarded == 3))
		expect "[.regions[] | select(.method == \"demo.Garbage::tick\" and .source != \"interpreter\").history] | unique == [{recompiles_in_trial: $((compiled - 1)), lifetime_decompiles: $discarded, lifetime_traps: {unstable_if: 3}}]"
		run ctl report "$TRIAL" --method demo.Garbage::tick
		says "Recompiled at this tier at least 3 times during the trial."
		[[ $output =~ 3\ +unstable_if && $output =~ \>=[0-9.]+\ MB[^$'\n']*brief && $output == *"Allocation Time by Class"* ]]

		record -XX:TieredStopAtLevel=1
		names_each_class
		expect 'all(.regions[]; .history.recompiles_in_trial // 0 == 0)'
	}
	each_jdk check
}
