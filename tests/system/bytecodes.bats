# The bytecodes and constants in listings of Java code. Each test runs on every JDK that is installed.

load helpers

EXACT=(-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -XX:CompileCommand=quiet)

# agrees CONDITION ORACLE ARGUMENTS...: the oracle finds no mismatch, and its counts meet the condition.
agrees() {
	python3 "$SOURCE/tests/system/bytecodes_oracle.py" report.json "${@:2}" >counts.json
	echo "# JDK $VERSION, $2: $(<counts.json)" >&3
	jq -e "$1" counts.json
}

# profile_constants FLAGS...: leaves the comments and operations of Constants.work() in two files.
profile_constants() {
	SECRET=xyzzy launch_java "${EXACT[@]}" -Xmx64m -Xbatch '-XX:CompileCommand=dontinline,demo.Constants::work' \
		"$@" demo.Constants
	profile 600 --frequency 4999
	kill -KILL "$PID"
	finish --method demo.Constants::work
	query 'listing("demo.Constants::work")[].comment' | sort -u | tee comments
	query 'listing("demo.Constants::work")[].frames[].bytecode // empty' | sort -u | tee operations
	# shellcheck disable=SC2016 # the names of nested classes
	has comments 'class demo.Constants$Square' 'object java.lang.StringBuilder' '"a literal"' \
		'java.lang.String[].class' 'demo.Constants.class' '= 0.375' 'object java.lang.String'
	# The value of a variable stays out of a profile.
	ctl stop "$TRIAL" --format json --method '*' | grep -c xyzzy | grep -x 0
}

# has FILE TEXT...
has() {
	local text
	for text in "${@:2}"; do
		grep -qF -- "$text" "$1" || {
			echo "no $text in $1"
			return 1
		}
	done
}

@test "classes, objects and numbers are named under each collector, and a secret string is not" {
	check() {
		local flags
		case $VERSION in
		8) flags=(-XX:+UseParallelGC) ;;
		11) flags=(-XX:+UseSerialGC -XX:-UseCompressedOops) ;;
		17) flags=(-XX:+UseShenandoahGC) ;;
		21) flags=(-XX:+UseZGC -XX:+ZGenerational) ;;
		25) flags=(-XX:+UseG1GC -XX:+UseCompactObjectHeaders) ;;
		esac
		profile_constants -XX:-TieredCompilation "${flags[@]}"
		has operations 'invokeinterface area'
	}
	each_jdk check
}

@test "C1's methods and profiles are named, and invokedynamic has its call site's name" {
	check() {
		profile_constants -XX:TieredStopAtLevel=3
		has comments 'profile of demo.Constants::work' 'method demo.Constants::keep'
		# shellcheck disable=SC2016 # the name of a nested class
		has operations 'invokedynamic getAsInt' 'getfield side' 'getstatic ratio' 'putstatic sink' \
			'invokestatic keep' 'checkcast demo.Constants$Shape' lookupswitch
	}
	each_jdk check
}

@test "Gson's bytecodes and constants agree with PrintAssembly and javap" {
	check() {
		local print=()
		# Older JDKs print no code without hsdis.
		((VERSION < 17)) || print=('-XX:CompileCommand=print,com.google.gson.stream.*::*')
		launch sh -c 'exec "$@" 2>assembly' sh "$JDK/bin/java" "${EXACT[@]}" -Xmx64m -XX:+DisplayVMOutputToStderr \
			"${print[@]}" -Xbatch -XX:-TieredCompilation -cp "$WORK/benchmarks.jar" demo.Json 400
		profile 8000 --frequency 9999
		kill -KILL "$PID"
		finish --method com.google.gson.stream
		agrees '.bytecodes >= 50' javap "$JDK/bin/javap" "$WORK/benchmarks.jar"
		((VERSION < 17)) || agrees '.bytecodes >= 50 and .class >= 5' assembly assembly
	}
	each_jdk check
}

# bats test_tags=any-backend
@test "Graal's type checks and constants are named" {
	[[ ${HOTASM_GRAAL:-} || ${CI:-} ]] || skip "HOTASM_GRAAL is not set"
	JDK=$HOTASM_GRAAL_JDK
	profile_constants -XX:+UnlockExperimentalVMOptions -XX:+EnableJVMCI -XX:+UseJVMCICompiler -XX:-TieredCompilation \
		--upgrade-module-path "$HOTASM_GRAAL/compiler-25.0.1.jar" --module-path "$HOTASM_GRAAL" \
		'-XX:CompileCommand=compileonly,demo.Constants*::'{work,keep,area} -Xmx256m
	expect '.regions[0].source | test("graal|jvmci")'
}

@test "a position at which two classes of one name differ gets no bytecode" {
	JDK=${HOTASM_JDKS%%:*}
	local field
	for field in b c; do
		mkdir "$field"
		echo "public class Twin implements Runnable {
			volatile int a, b, c;
			public void run() { for (int i = 0; i < 999; i++) a = a * a + $field; }
		}" >"$field/Twin.java"
		"$JDK/bin/javac" -J-XX:TieredStopAtLevel=1 "$field/Twin.java"
	done
	launch_java "${EXACT[@]}" -Xbatch -XX:TieredStopAtLevel=1 '-XX:CompileCommand=dontinline,Twin::run' demo.Twins b/ c/
	profile 600 --frequency 4999
	kill -KILL "$PID"
	finish --method Twin::run
	expect '[listing("Twin::run")[].frames[] | select(.bci | IN(11, 20)) | [.bci, .bytecode]] | unique == [[11, "getfield a"], [20, null]]'
}
