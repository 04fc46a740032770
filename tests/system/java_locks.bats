# What Java threads wait for, deadlocks, and virtual threads.

load helpers

NEWER=$BATS_TEST_DIRNAME/../workloads/java/newer

snapshot() {
	ctl threads --pid "$PID" --format json "$@" >report.json
}

# launch_newer FLAGS... CLASS: compiles both workloads of virtual threads, once for each test.
launch_newer() {
	[[ -d newer ]] || "$JDK/bin/javac" -J-XX:TieredStopAtLevel=1 --release 21 -d newer "$NEWER"/Virtual{,Locks}.java
	launch "$JDK/bin/java" -Xmx64m -cp newer "$@"
}

@test "monitors, their holders and deadlocks are jstack's, in each locking mode" {
	agrees() {
		launch_java -Xmx64m "$@" demo.Locks
		snapshot
		as "$ALICE" "$JDK/bin/jstack" -l "$PID" >jstack.txt
		python3 "$SOURCE/tests/system/locks_oracle.py" jstack.txt
	}
	check() {
		agrees
		ctl threads --pid "$PID" --full-names | tr -s ' \n' ' ' >dump.txt
		grep -Eq 'DEADLOCK: "lock monitors 0" tid [0-9]+ is blocked on int\[\] <0x[0-9a-f]+>, held by "lock monitors 1" tid' dump.txt
		snapshot --tid "$(query '.threads[] | select(.name == "lock blocked") | .tid')"
		expect '.deadlocks == [] and (.threads[0].awaited | endswith(", held by \"lock holder\""))'
		kill -KILL "$PID"
		case $VERSION in
		21) agrees -XX:+UnlockExperimentalVMOptions -XX:LockingMode=2 -XX:+UseZGC ;;
		25)
			agrees -XX:+UseCompactObjectHeaders
			agrees -XX:LockingMode=1 -XX:-UseCompressedOops
			;;
		esac
	}
	each_jdk check
}

@test "threads that pass locks around are in no deadlock" {
	check() {
		launch_java -Xmx64m demo.Locks busy
		for _ in 1 2 3; do
			snapshot
			expect '.deadlocks == [] and ([.threads[] | select(.name | startswith("fighter"))] | length == 6)'
		done
		kill -KILL "$PID"
	}
	each_jdk check 21
}

@test "a virtual thread that holds a lock is named, whether it is mounted or not" {
	check() {
		launch_newer -Djdk.virtualThreadScheduler.parallelism=5 VirtualLocks
		snapshot
		local id named='def named($name): .threads[] | select(.name == $name or .virtual_thread == $name);'
		id=$(cut -d' ' -f2 "out.$PID")
		expect "$named"'named("behind pinned").held_by == named("pinned").tid'
		expect "$named"'named("pinned") | (.awaited | test("^parked on .*CountDownLatch")) and
			([.frames[].method] | join(";") | test("<clinit>.*virtual thread.*ForkJoinWorkerThread::run"))'
		expect "$named"'named("behind locker").awaited | endswith("held by virtual thread \"locker\"")'
		# Before JDK 24 a monitor pins its holder to the carrier.
		if ((VERSION < 24)); then
			expect "$named"'named("behind parked").held_by == named("parked").tid'
			expect "$named"'named("behind nameless").held_by == named("#'"$id"'").tid'
		else
			expect "$named"'named("behind nameless").awaited | endswith("held by virtual thread #'"$id"'")'
			expect "$named"'named("behind parked").awaited | endswith("held by a virtual thread that is not mounted")'
		fi
		kill -KILL "$PID"
	}
	each_jdk check 21
}

@test "a virtual thread's stack has its own name, marks its frozen frames and goes on into its carrier" {
	# The samples of the collapsed stacks that match a pattern.
	count() {
		grep -E "$1" stacks.txt | awk '{ sum += $NF } END { print sum + 0 }'
	}
	check() {
		launch_newer -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Virtual::*' -Xmn32m Virtual garbage
		profile 600 --frequency 999 --stacks
		kill -KILL "$PID"
		ctl report "$TRIAL" --format collapsed >stacks.txt
		local all carried='ForkJoinWorkerThread::run.*Continuation::run[^;]*;\[virtual thread'
		all=$(count 'Virtual::(price|rank)')
		((all > 50 && $(count "$carried.*Virtual::(price|rank)") * 100 >= all * 95))
		(($(count 'thread checkout-.\];\[frozen frames\];.*Virtual::price') > 0))
		(($(count 'thread search-.\];\[frozen frames\];.*Virtual::rank') > 0))
		(($(count 'checkout-.*Virtual::rank|search-.*Virtual::price') == 0))
		# Only the gap or the thread's true first frame can follow the entry.
		(($(count '\[virtual thread[^;]*;Virtual::') == 0))
	}
	each_jdk check 21
}
