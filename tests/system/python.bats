# CPython's frames. Only BPF can read those of a running thread, so the tests ask for that backend.

load helpers

BACKEND=bpf
SCRIPTS=$SOURCE/tests/workloads/python
LOOP=$'def inner(n): return sum(i * i for i in range(n))\ndef outer():\n  while True: inner(9999)\n'

# launch_script PYTHON SCRIPT
launch_script() {
	install -m 644 "$SCRIPTS/$2" "$2"
	launch env OPENBLAS_NUM_THREADS=1 "$1" "$2"
}

# launch_loop PYTHON FLAGS...
launch_loop() {
	launch "$@" -uc "$LOOP"$'print("ready")\nouter()'
}

# has_stacks SAMPLES PATTERN: leaves the trial's stacks so far in the file "stacks".
has_stacks() {
	ctl report "$TRIAL" --format collapsed >stacks && (($(count "$2") >= $1))
}

# collapse SAMPLES PATTERN: lets the trial run until so many samples match, and stops it.
collapse() {
	HOTASM_TEST_POLL=0.2 wait_for "$1 stacks like $2" has_stacks "$@" || {
		cut -c1-400 stacks | head -n 20
		return 1
	}
	ctl stop "$TRIAL" --format collapsed >stacks
}

# count PATTERN: the samples whose stack matches.
count() {
	PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { some += $NF } END { print some + 0 }' stacks
}

# Namesakes, such as <module>, have their place after their name.
snapshot_has_main() {
	ctl threads --pid "$PID" --format json | jq '.threads[].frames[].method |= split(" ")[0]' >report.json
	expect 'any(.threads[].frames[]; .source == "python" and .method == "main")'
}

frames_equal_pythons() {
	launch_script "$1" at_rest.py
	# On a busy machine, a snapshot can miss the frames of a thread that is running.
	snapshot_has_main || snapshot_has_main || snapshot_has_main
	diff <(jq -S . expected.json) <(query '.threads | map({key: "\(.tid)", value: [.frames[] |
		select(.source == "python") | [.method, .file, .line]]}) | from_entries' | jq -S .)
	expect 'all(.warnings[]; .code | startswith("python") | not) and all(.threads[]; .frames[-1].method != "[truncated]")'
	expect '[.threads[].frames | map(.method) | join(";")] | all(test("_PyEval_EvalFrame") | not) and
		any(test("read.*;<lambda>;compare;.*qsort.*;ffi_call;.*<lambda>;through_c;"))'
	kill -KILL "$PID"
	rm expected.json
}

# bats test_tags=any-backend
@test "Python's frames at rest equal sys._current_frames(), and stand among the native ones" {
	frames_equal_pythons /usr/bin/python3
}

# bats test_tags=plain-only
@test "so they do in every other version and build of Python, also when that is stripped or shared" {
	[[ -n ${HOTASM_MORE_PYTHONS-} || -n ${CI-} ]] || skip "set HOTASM_MORE_PYTHONS"
	local pythons python home
	IFS=: read -ra pythons <<<"$HOTASM_MORE_PYTHONS"
	((${#pythons[@]} > 0))
	for python in "${pythons[@]}"; do
		echo "$python"
		frames_equal_pythons "$python"
	done
	python=${pythons[0]} home=${pythons[0]%/bin/*}
	strip -o python3 "$python"
	PYTHONHOME=$home frames_equal_pythons ./python3
	gcc -o embedding -x c - -x none "$home"/lib/libpython3.*.so -Wl,-rpath,"$home/lib" \
		<<<'int Py_BytesMain(int, char **); int main(int count, char **words) { return Py_BytesMain(count, words); }'
	PYTHONHOME=$home frames_equal_pythons ./embedding
}

# bats test_tags=any-backend
@test "the wall event has the Python frames of threads that sleep" {
	launch_script /usr/bin/python3 at_rest.py
	begin --event wall --frequency 397
	collapse 1500 .
	local name
	for name in 'in_generator;.*<genexpr>;delegating;generator' 'in_coroutine;.*awaiting;awaited' 'through_c;.*compare'; do
		((12 * $(count "Thread.run;$name;<lambda>") > $(count .)))
	done
}

# bats test_tags=any-backend
@test "code objects that are freed and replaced at one address give no wrong name" {
	local python letter
	for python in /usr/bin/python3 ${HOTASM_PYTHON-}; do
		launch_script "$python" replaced.py
		begin --stacks --frequency 4999
		collapse 2500 '(made_[a-g][0-9][^;]*|unknown.);spin_'
		kill -KILL "$PID"
		for letter in a b c d e f g; do
			(($(count "made_[^$letter][0-9].*;spin_$letter") == 0))
		done
	done
}

# totals FILE: the share of each function of with_numpy.py in collapsed stacks, as JSON.
totals() {
	jq -Rn '[inputs | capture("^(?<stack>.*) (?<count>[0-9]+)$") | select(.stack | test("(^|;)main[ ;]")) |
		{names: (.stack | split(";") | map(split(" ")[0])), count: (.count | tonumber)}] as $rows |
		["sort_values", "multiply", "transform", "linear_algebra", "plain", "squares"] | map(. as $name |
		100 * ([$rows[] | select(.names | index($name)) | .count] | add) / ([$rows[].count] | add))' "$1"
}

# One more round of both profilers at once, which adds to the earlier ones.
agrees_with_py_spy() {
	begin --stacks --frequency 2999
	"${HOTASM_JIT_PYTHON%/*}/py-spy" record --pid "$PID" --nonblocking --idle --rate 2000 --duration 3 --format raw -o round
	cat round >>theirs
	finish
	ctl report "$TRIAL" --format collapsed >>ours
	jq -en --argjson ours "$(totals ours)" --argjson theirs "$(totals theirs)" \
		'[$ours, $theirs] | debug | transpose | all(.[0] > 1 and (.[0] - .[1] | fabs) <= 3)'
}

# bats test_tags=plain-only
@test "on a NumPy program, the functions' totals are within 3 points of py-spy's, and its native code is listed" {
	[[ -n ${HOTASM_JIT_PYTHON-} || -n ${CI-} ]] || skip "set HOTASM_JIT_PYTHON to a Python with NumPy and py-spy"
	launch_script "$HOTASM_JIT_PYTHON" with_numpy.py
	# With a round's samples, 3 points are four standard errors. A busy machine makes py-spy's depend on each other.
	agrees_with_py_spy || agrees_with_py_spy || agrees_with_py_spy || agrees_with_py_spy || agrees_with_py_spy
	grep -qE ';main;linear_algebra;multiply;.*gemm' ours
	expect 'any(.regions[]; (.source | test("multiarray|openblas|libm")) and (.instructions | length > 3))'
}

# bats test_tags=any-backend
@test "a Python that is run, forks or has another name gets its frames, and -X perf adds none" {
	cp /usr/bin/python3 host
	local children=$'import os\nif os.fork(): os.wait()\nelse: print("ready"); outer()'
	launch sh -c 'echo ready; until [ -e go ]; do sleep 0.01; done; exec "$@"' sh /usr/bin/python3 -uc "$LOOP$children"
	begin --stacks
	touch go
	collapse 100 '^_start;.*<module>[^;]*;outer;inner;'
	kill -KILL -- "-$PID"

	launch_loop ./host
	begin --stacks
	collapse 100 '<module>.*;outer;inner;'
	kill -KILL "$PID"

	[[ -n ${HOTASM_PYTHON-} ]] || return 0
	launch_loop "$HOTASM_PYTHON" -X perf
	begin --stacks
	collapse 100 '<module>;outer;inner;'
	(($(count '(^|;)outer;.*py::(outer|inner):') == 0))
}

# bats test_tags=any-backend
@test "where Python's frames cannot be had, the report says why, and has the native code" {
	local native='matching("^_PyEval_EvalFrameDefault") > 5 and all(.totals[]; .method != "outer")'
	launch_loop /usr/bin/python3
	BACKEND=perf profile 200 --stacks
	expect "$native"' and (warning("python-frames") | test("--backend bpf"))'
	reload "read-memory = off"
	profile 200 --stacks
	expect "$native"' and (warning("python-frames") | test("read-memory"))'
	reload ""
	kill -KILL "$PID"

	# A copy that claims a later version. Its constants lie as far from its first segment in the file as in memory.
	cp /usr/bin/python3 python3.99
	local vaddr start
	vaddr=$(nm -D python3.99 | awk '$3 == "Py_Version" { print "0x" $1 }')
	start=$(readelf -lW python3.99 | awk '$1 == "LOAD" { print $3; exit }')
	printf '\143' | dd of=python3.99 bs=1 seek=$((vaddr - start + 2)) conv=notrunc
	launch_loop ./python3.99
	profile 200 --stacks
	expect "$native"' and (warning("python-unknown") | test("Python 3.99 in .*/python3.99"))'
}
