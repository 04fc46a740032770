# Go programs. They run once for each backend, since each gets the chain of frame pointers in its own way.

load helpers

# each_go FUNCTION: calls it with GO set to the go on the path, and to each of the GOROOTs in HOTASM_MORE_GOS.
each_go() {
	local roots root
	IFS=: read -ra roots <<<"$(go env GOROOT)${HOTASM_MORE_GOS:+:$HOTASM_MORE_GOS}"
	for root in "${roots[@]}"; do
		GO=$root/bin/go
		"$GO" version
		"$1"
	done
}

# build_go OUTPUT FLAGS... FILES...
build_go() {
	(cd "$SOURCE/tests/workloads" && GOCACHE=$WORK/go-cache CC=gcc "$GO" build -o "$DIR/$1" "${@:2}")
}

# sample COMMAND...: leaves its collapsed stacks in the file "stacks", without the suffix that symbols of assembly have.
sample() {
	launch "$@"
	profile 600 --stacks --frequency 2999
	kill -KILL "$PID"
	wait "$PID" 2>/dev/null || true
	ctl report "$TRIAL" --format collapsed 2>/dev/null | sed -E 's/\.abi0|_\[i\]//g' >stacks
}

# of_those SOME PERCENT PATTERN: at least 20 samples have stacks that match SOME, and that share of them matches PATTERN.
of_those() {
	SOME=$1 PATTERN=$3 awk -v least="$2" '$0 ~ ENVIRON["SOME"] { all += $NF; if ($0 ~ ENVIRON["PATTERN"]) good += $NF }
		END { print good + 0 " of " all + 0 " match"; exit all < 20 || 100 * good < least * all }' stacks || {
		grep -E "$1" stacks | grep -vE "$3" | awk '{ print $NF, $0 }' | sort -rn | head | cut -c1-600
		return 1
	}
}

MAIN='^runtime.goexit;runtime.main;main.main'

has_lines() {
	local mix call
	mix=$(grep -n '// MIX' "$SOURCE/tests/workloads/stacks.go" | cut -d: -f1)
	call=$(grep -n '// CALL' "$SOURCE/tests/workloads/stacks.go" | cut -d: -f1)
	expect "any(listing(\"main.work\")[].frames; map([.method, .line]) == [[\"main.mix\", $mix], [\"main.work\", $call]])"
}

check_stripped() {
	build_go stripped -ldflags='-s -w' stacks.go
	sample ./stripped plain
	has_lines
	of_those . 90 "$MAIN;main.(left|right);[^;]*;main.work"

	sample ./stripped switch
	of_those 'runtime.systemstack;runtime.callers' 97 "$MAIN;main.left;main.trace;runtime.Callers;.*runtime.systemstack;"
	of_those 'time.now;' 97 "$MAIN;main.right;main.clock;time.Now;.*time.now;"
	run -1 grep -E 'main.left;main.clock|main.right;main.trace' stacks

	[[ $(query .trial.backend) == bpf ]] || return 0
	sample ./stripped grow
	of_those 'runtime.copystack' 97 '^runtime.goexit;.*(left;main.growLeft|right;main.growRight);(main.descend;)+runtime.morestack;'
}

@test "stripped Go has names, lines and inlining, and stacks that cross the system stack and the vDSO" {
	each_go check_stripped
}

check_cgo() {
	build_go cgo -ldflags='-s -w' stacks.go stacks_cgo.go
	sample ./cgo cgo
	has_lines
	run -1 grep -E 'main.left;main.callBack|main.right;main.callC' stacks
	# cgo's own C code takes the frame pointer's register, so only bpf finds the way back.
	local whole="$MAIN;main.left;main.callC;main._Cfunc_c_work;runtime.cgocall"
	[[ $(query .trial.backend) == bpf ]] || whole="($whole|^.truncated.)"
	of_those 'runtime.asmcgocall;' 90 "$whole;runtime.asmcgocall;"
	of_those 'main.work' 90 "$MAIN;main.right;main.callBack;main._Cfunc_c_call_back;runtime.cgocall;.*runtime.cgocallback;"
}

@test "stripped Go with cgo has stacks into C and back" {
	each_go check_cgo
}
