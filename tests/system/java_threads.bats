# The names and states of Java threads in trials.

load helpers

# selected THREAD: the names of the threads that --thread selects in saved.hotasm. Leaves the report in report.json.
selected() {
	ctl report saved.hotasm --thread "$1" --format json >report.json
	query '[.threads[].name] | sort | join(",")'
}

has_sampled() {
	ctl report "$TRIAL" --format json | jq -e --arg name "$1" 'any(.threads[]; .name == $name and .samples[0] > 0)'
}

@test "a wall trial has jstack's names and states, says where threads wait, and selects by whole names" {
	check() {
		launch_java -Xmx32m demo.Waits
		as "$ALICE" "$JDK/bin/jstack" "$PID" >jstack.txt
		begin --event wall --frequency 199
		await_samples 2000
		finish -o saved.hotasm
		kill -KILL "$PID"

		diff <(sed -nE '/^"(waiting-thread|main")/ { N; s/^"([^"]*)".*State: ([A-Z_]+).*/\1 \2/p }' jstack.txt | sort) \
			<(query '(.threads | map({key: (.tid | tostring), value: .name}) | from_entries) as $names |
				.thread_java_states[] | "\($names[.tid | tostring]) \(.state)"' | grep -E '^(waiting|main)' | sort)
		expect '[.java_waits[] | select(.method | startswith("demo.")) | "\(.state) \(.method) \(.callee)"] | contains([
			"BLOCKED demo.Waits::block null",
			"BLOCKED demo.Waits::await java.lang.Object::wait",
			"TIMED_WAITING demo.Waits::await java.lang.Object::wait",
			"WAITING demo.Waits::latch java.util.concurrent.CountDownLatch::await",
			"TIMED_WAITING demo.Waits::park java.util.concurrent.locks.LockSupport::parkNanos",
			"RUNNABLE demo.Waits::accept java.net.ServerSocket::accept"])'
		expect '[.states[].state] - ["running", "sleeping", "disk"] == []'
		ctl report saved.hotasm | grep -m 1 -A 20 -F '....[' >first-table.txt
		grep -qE '% +BLOCKED +demo.Waits::block \(Waits.java:[0-9]+\)$' first-table.txt

		[[ $(selected '*alternates') == "a thread that alternates" ]]
		expect '[.java_states[].state] | sort == ["RUNNABLE", "TIMED_WAITING"]'
		expect '[.java_waits[] | select(.state == "TIMED_WAITING") | .method] | unique == ["demo.Waits::nap"]'
		[[ $(selected waiting-thread-1) == waiting-thread-1 ]]
		expect 'warning("cut-thread-name") == ""'
		[[ $(selected waiting-thread-2) == "" ]]
		[[ $(selected java) == *java,main* ]]
	}
	each_jdk check
}

@test "threads keep their whole names when they end, are renamed, or the JVM exits" {
	check() {
		rm -f step?
		launch_java -Xmx32m demo.Shifts "$PWD"
		begin
		wait_for "the first worker" has_sampled "a worker that ends early"
		touch step1
		wait_for "the second worker" has_sampled "a worker with its first name"
		touch step2
		wait_for "its new name" has_sampled "a worker with its second name"
		touch step3
		await_end
		ctl report "$TRIAL" --thread '*worker*' --format json >report.json
		expect '[.threads[].name] | sort == ["a worker that ends early", "a worker with its second name"]'
	}
	each_jdk check
}

@test "names and states are read under each collector, after it has moved the threads' objects" {
	under() {
		launch_java -Xmx128m "$@" demo.Shifts "$PWD"
		ctl threads --pid "$PID" --format json >report.json
		kill -KILL "$PID"
		expect '[.threads[] | select(.java_state == "TIMED_WAITING") | .name | select(startswith("a resting"))] |
			sort == ([range(20) | "a resting thread, number \(.)"] | sort)'
	}
	check() {
		under -XX:+UseParallelGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers
		((VERSION < 11)) || under -XX:+UnlockExperimentalVMOptions -XX:+UseZGC
		((VERSION != 21)) || under -XX:+UseZGC -XX:+ZGenerational
		((VERSION < 25)) || under -XX:+UseG1GC -XX:+UseCompactObjectHeaders
		if "$JDK/bin/java" -XX:+UseShenandoahGC -version; then
			under -XX:+UseShenandoahGC
		fi
	}
	each_jdk check
}
