# The aligned listings of `diff`, on what real compilers make.
# bats file_tags=any-backend

load helpers

# record NAME: profiles $PID into NAME.hotasm, and ends it.
record() {
	begin --frequency 4999
	await_samples 400
	finish -o "$1.hotasm"
	kill -KILL "$PID"
}

# version NAME FLAGS...
version() {
	build "$1" gcc versions.c -g -fno-tree-vectorize "${@:2}"
	launch "./$1"
	record "$1"
}

# align BEFORE AFTER METHOD
align() {
	ctl diff "$1.hotasm" "$2.hotasm" --method "$3" | tee listing.txt
	ctl diff "$1.hotasm" "$2.hotasm" --method "$3" --format json >report.json
}

@test "a loop whose one constant changed, built at another address, has exactly one changed instruction" {
	local flag
	for flag in -pie -no-pie; do
		version before "$flag" "-f${flag#-}"
		version after "$flag" "-f${flag#-}" -DMOVED -DFACTOR=7777
		align before after update
		expect '[.listing[] | select(.change != "same") | .change, .before.text, .after.text] |
			length == 3 and .[0] == "changed" and (.[1] | contains("0x4d")) and (.[2] | contains("0x1e61"))'
		expect '.listing[0] | .before.file_address != .after.file_address'
		expect '.loop_changes == []'
	done
}

@test "a C loop that lost its vectors, was unrolled or calls what it inlined is said to" {
	version scalar
	version vectors -ftree-vectorize
	align vectors scalar update
	expect '.loop_changes[0] | .kind == "vector_width" and .before == 128 and .after == 0'
	grep -q "no longer vectorised" listing.txt

	version unrolled -funroll-loops --param max-unroll-times=4
	align scalar unrolled update
	expect '.loop_changes[0] | .kind == "unrolling" and .after == 4'

	version calling '-DINLINING=__attribute__((noinline))'
	align scalar calling update
	grep -q "The loop now calls step, which it inlined before." listing.txt
}

@test "a Java loop that lost its vectors, or its tier, is said to have" {
	JDK=${HOTASM_JDKS##*:}
	compiled() {
		launch_java -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,demo.Vectors::add "${@:2}" demo.Vectors
		record "$1"
	}
	compiled vectors -XX:-TieredCompilation -XX:MaxVectorSize=16
	compiled scalar -XX:-TieredCompilation -XX:-UseSuperWord
	compiled quick -XX:TieredStopAtLevel=1
	align vectors scalar Vectors::add
	expect '.loop_changes[0] | .kind == "vector_width" and .before == 128 and .after == 0'
	align scalar quick Vectors::add
	expect '.loop_changes[0] | .kind == "tier" and (.message | test("c2.* to .*c1"))'
}
