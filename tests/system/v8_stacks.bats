# Stacks through V8's frames, in a Node that was started with no flag for profilers.

load helpers

# each_node FUNCTION: calls it with NODE set to each of list_nodes.
each_node() {
	for NODE in $(list_nodes); do
		echo "$NODE"
		"$1"
		kill -KILL "$PID"
	done
}

# reaches PERCENT PATTERN [AMONG]: at least 50 samples have a collapsed stack that matches AMONG, and at least that share
# of them also matches PATTERN.
reaches() {
	PATTERN=$2 AMONG=${3:-.} awk -v least="$1" '$0 ~ ENVIRON["AMONG"] { all += $NF; some += $0 ~ ENVIRON["PATTERN"] ? $NF : 0 }
		END { print some + 0 " of " all + 0 " match " ENVIRON["PATTERN"]; exit all < 50 || 100 * some < least * all }' stacks || {
		grep -E "${3:-.}" stacks | grep -vE "$2" | awk '{ print $NF, substr($0, length($0) - 300) }' | sort -rn | head
		return 1
	}
}

collapse() {
	ctl report "$TRIAL" --format collapsed "$@" >stacks 2>/dev/null
}

both_rest() {
	(($(grep -c ^ready "out.$PID") == 2)) && ctl threads --pid "$PID" --format json >report.json &&
		expect '[.threads[] | select(.state == "sleeping" and any(.frames[]; .method == "rest"))] | length == 2'
}

# rests NODE...: the frames that have a script must be those of Error.stack, on the main thread and on the worker.
rests() {
	launch "$@" "$WORK/v8_rest.mjs" "$DIR/addon.node"
	wait_for "both threads to rest" both_rest
	jq '[.threads[].frames | select(any(.method == "rest"))] | sort_by(last.method != "_start")' report.json >frames.json
	# Lines and inlined functions are missing from Maglev's code, discarded code, and a stripped Node 24's Sparkplug code.
	sed 's/^ready //' "out.$PID" | jq -se --slurpfile ours frames.json '
		def pattern: map(select(.source | test("^(interpreter|sparkplug|maglev|turbofan)$")) |
			if .line == 0 and .source != "interpreter" then "(\\S+ ){1,2}" else "\(.file | gsub("(?<c>[^\\w/:])"; "\\\(.c)")):\(.line) " end) | "^\(add)$";
		map(map("\(.file):\(.line) ") | add) as $stacks |
		all($stacks[]; . as $stack | any($ours[0][]; pattern as $pattern | $stack | test($pattern)))' || {
		cat "out.$PID" frames.json
		return 1
	}
	jq -e 'length == 2 and all(map(.method) | join(" ") | test("\\[(unknown|truncated)") | not)' frames.json
	jq -e 'all(map(.method) | join(" ") | test("CEntry.* rest .*JSEntry .* call_from_addon .* toJSON .*JSEntry "))' frames.json
	jq -e 'all(map(.method) | join(" ") | test(" rest .* call_from_addon .* Constructed .*_ArrayMap generator .* warm .* optimized main "))' frames.json
}

builtins_at_rest() {
	jq -r '.[0][] | select(.source == "v8 builtin") | .method' frames.json
}

# bats test_tags=plain-only
@test "frames at rest are those of Error.stack, through an addon and on a worker, with symbols and without" {
	build addon.node gcc v8_addon.c -shared -fPIC -fomit-frame-pointer
	check() {
		local library
		library=$(ldd "$NODE" | awk '/libnode/ { print $3 }')
		strip -o stripped "${library:-$NODE}"
		if [[ -n $library ]]; then
			rests env LD_PRELOAD="$DIR/stripped" "$NODE"
		else
			rests ./stripped
			builtins_at_rest >from-tables
			kill -KILL "$PID"
			rests "$NODE"
			builtins_at_rest | diff from-tables -
		fi
	}
	each_node check
}

# bats test_tags=plain-only
@test "TypeScript's compiler has whole stacks" {
	check() {
		launch env NODE_PATH="$WORK/page/node_modules" "$NODE" "$WORK/type_check.mjs"
		profile 1500 --stacks --frequency 1999
		collapse --thread "$PID"
		reaches 97 '^_start;'
		reaches 95 ';(createProgram|getPreEmitDiagnostics)[; ]'
	}
	NODE=node check
}

@test "regular expressions, WebAssembly and frameless builtins keep their callers" {
	check() {
		launch "$NODE" "$WORK/v8_busy.mjs"
		profile 1200 --stacks --frequency 4999
		collapse --thread "$PID"
		reaches 97 '^_start;'
		reaches 80 '_GeneratorPrototypeNext;\(anonymous\)[^;]*;.*repeat'
		reaches 95 ';repeat;inRegExp;.*\(regular expression\)' 'regular expression'
		reaches 95 ';repeat;inWasm;.*\(WebAssembly\)' '\(WebAssembly\)'
		reaches 95 ';repeat;inCalls;' '_(LoadIC|Call_Receiver|CallFunction)[^;]*$|;anonymous [^;]*$'
		expect 'source("regexp") > 3 and source("wasm") > 3 and source("v8 builtin") > 3'
		expect 'any(.regions[]; .source == "wasm" and (.instructions | length) > 0)'
	}
	each_node check
}

# bats test_tags=any-backend
@test "interpreted time goes to its line with stacks, and to the bytecode's handler without" {
	launch node --no-opt --no-sparkplug --no-maglev "$WORK/v8_busy.mjs" lines
	profile 300 --frequency 2999
	expect 'matching("^Builtins_.*Handler$") > 50 and (warning("interpreted-without-stacks") | test("--stacks"))'
	profile 1500 --stacks --frequency 2999
	line() {
		echo "percent(.lines[] | select(.method == \"inLines\" and .line == $(grep -n "// $1\$" "$WORK/v8_busy.mjs" | cut -d: -f1)))"
	}
	expect "method(\"inLines\") > 80 and (100 * $(line long) / ($(line long) + $(line short)) | near(75; 10))"
	expect "$(line long) + $(line short) > 75 and warning(\"interpreted-without-stacks\") == \"\""
}
