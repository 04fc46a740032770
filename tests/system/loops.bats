# --show loops, against what the compilers say of their own loops.
# bats file_tags=any-backend

load helpers

line_of() {
	grep -n "// $1\$" "$SOURCE/tests/workloads/loops.c" | cut -d: -f1
}

# The widest vectors that the compiler's remarks give for a line, in bits. All the vectorised elements have 32.
reported_bits() {
	awk -v place="loops.c:$1:" 'index($0, place) {
		if (match($0, /using [0-9]+ byte vectors/)) bits = 8 * substr($0, RSTART + 6, RLENGTH)
		if (match($0, /vectorization width: [0-9]+/)) bits = 32 * substr($0, RSTART + 21, RLENGTH)
		if (bits > widest) widest = bits
	} END { print widest + 0 }' remarks
}

# agrees_with COMPILER BITS FLAGS...
agrees_with() {
	local name bits
	echo "$*"
	build loops "$1" loops.c -g -O3 "${@:3}" 2>remarks
	launch ./loops
	profile 1000 --frequency 9999
	kill -KILL "$PID"
	[[ $(reported_bits "$(line_of scale)") == "$2" ]]
	for name in scale sum recur convert contend; do
		bits=$(reported_bits "$(line_of $name)")
		expect "first(.loops[] | select(.method == \"$name\")) | .vector_bits == $bits and .line == $(line_of $name)"
	done
	expect '[.loops[] | select(.divisions > 0) | .method] | unique == ["recur"]'
	expect '[.loops[] | select(.locked > 0) | .method] | unique == ["contend"]'
	expect '[.loops[] | select(.method == "nest") | .depth] | unique == [1, 2]'
	expect 'percent(.loops[] | select(.method == "interpret" and .jump_table and .depth == 1)) > 0.9 * method("interpret")'
}

@test "vector widths are those that gcc and clang report, at 128 bits" {
	agrees_with gcc 128 -fopt-info-vec
	agrees_with clang 128 -Rpass=loop-vectorize
	ctl report --show loops >text
	grep -E " 128-bit .* loops.c:$(line_of scale) scale$" text
	grep -E " scalar .* loops.c:$(line_of recur) recur \[division\]$" text
}

@test "vector widths are those that gcc and clang report, at 256 bits" {
	grep -qw avx2 /proc/cpuinfo || skip "this CPU has no AVX2"
	agrees_with gcc 256 -fopt-info-vec -mavx2
	agrees_with clang 256 -Rpass=loop-vectorize -mavx2
}

@test "a loop without lines is placed by its offset, with what to record" {
	build loops gcc loops.c
	launch ./loops
	profile 500 --frequency 9999
	run -0 ctl report --show loops --method scale
	says " scale+0x"
	says "Build with -g"
	[[ $output != *" sum+0x"* ]]
}

@test "with stacks, a loop's total has what it calls, once for each sample of a recursion" {
	build loops gcc loops.c -g -O1
	launch ./loops
	begin --stacks --frequency 9999
	await_samples 1500
	finish --hot-threshold 0
	expect 'first(.totals[] | select(.method == "descend")).samples[0] as $all |
		first(.loops[] | select(.method == "descend")) | .sampled_calls == 3 and .total.samples[0] > 0.9 * $all and .total.samples[0] <= $all'
}

@test "C2's loop is as wide as its vectors, and scalar without SuperWord" {
	JDK=${HOTASM_JDKS##*:}
	widths() {
		launch_java -Xbatch -XX:-TieredCompilation -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,demo.Vectors::add \
			"${@:2}" demo.Vectors
		profile 500 --frequency 4999
		kill -KILL "$PID"
		expect ".loops | max_by(.self.samples[0]) | .method == \"demo.Vectors::add\" and .vector_bits == $1 and .stores > 1"
	}
	widths 128 -XX:MaxVectorSize=16
	widths 0 -XX:-UseSuperWord
	if grep -qw avx2 /proc/cpuinfo; then
		widths 256 -XX:MaxVectorSize=32
	fi
}
