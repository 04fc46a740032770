# Names, tiers and lines of JavaScript, read from a Node's memory.

load helpers

# each_version FUNCTION: calls it with NODE set to each of list_nodes.
each_version() {
	for NODE in $(list_nodes); do
		echo "$NODE"
		"$1"
		{ kill -KILL "$PID" && wait "$PID"; } 2>/dev/null || true
	done
}

launch_compiler() {
	launch env NODE_PATH="$WORK/page/node_modules" "$NODE" "$@" "$WORK/type_check.mjs" "$DIR/enough"
}

line_of() {
	grep -n "$1" "$WORK/v8_worker.mjs" | cut -d: -f1
}

has_optimized_code() {
	ctl report "$TRIAL" --format json >report.json &&
		expect '[.methods[] | select(.source == "turbofan" or .source == "maglev")] | length >= 20'
}

# At least 98% of some 500 samples of JavaScript have names. A trial's first moments, in which the resolver reads Node's
# symbols, may fall short of that on a busy machine, so this is waited for.
is_nearly_all_named() {
	ctl report "$TRIAL" --format json >report.json &&
		expect 'def count($pattern): [.sources[] | select(.source | test($pattern)) | .samples[0]] | add // 0;
			count("^(sparkplug|maglev|turbofan)$") >= 100 and
			(count("^(sparkplug|maglev|turbofan|interpreter|v8 builtin)$") | . >= 500) and
			49 * count("unknown|^jit$") <= count("^(sparkplug|maglev|turbofan|interpreter|v8 builtin)$")'
}

# In the stacks of v8_churn.mjs, each function must stand under the builtin that it is named after. Sets RIGHT and WRONG.
tally_names() {
	read -r RIGHT WRONG UNKNOWN < <(ctl "$1" "$TRIAL" --format collapsed 2>/dev/null | awk '
		match($0, /Array(Map|Filter|Some|Prototype(Find|FindIndex)|ForEach|Reduce);.*(by_[a-zA-Z]+|\[unknown\])/) {
			caller = name = tolower(substr($0, RSTART, RLENGTH))
			sub(/^array(prototype)?/, "", caller); sub(/;.*/, "", caller); sub(/.*[;_]/, "", name)
			if (name == "[unknown]") unknown += $NF
			else if (name == caller) right += $NF
			else wrong += $NF
		}
		END { print right + 0, wrong + 0, unknown + 0 }')
}

has_named_enough() {
	tally_names report
	((RIGHT >= 200))
}

# bats test_tags=plain-only
@test "on TypeScript's compiler, names and tiers are those of the perf map, and lines those of the jitdump" {
	check() {
		launch_compiler --perf-basic-prof --perf-prof
		as "$ALICE" mv "/tmp/perf-$PID.map" listed
		mv "jit-$PID.dump" dumped
		begin --frequency 4001
		await_samples 3000
		HOTASM_TEST_POLL=0.3 wait_for "optimized code" has_optimized_code
		touch enough
		finish --hot-threshold 0 --context 0
		wait "$PID"
		rm enough
		python3 "$SOURCE/tests/system/v8_oracle.py" report.json listed dumped
	}
	each_version check
}

# bats test_tags=plain-only
@test "with no flag, nearly all of the JavaScript in TypeScript's compiler is named" {
	check() {
		launch_compiler
		begin --frequency 4001
		await_samples 2500
		HOTASM_TEST_POLL=0.3 wait_for "98% to be named" is_nearly_all_named || is_nearly_all_named
	}
	each_version check
}

# bats test_tags=plain-only
@test "with constant new code and five full collections a second, no sample gets a wrong name" {
	check() {
		launch "$NODE" --expose-gc "$WORK/v8_churn.mjs" "$@"
		begin --stacks --frequency 2001
		HOTASM_TEST_POLL=0.15 wait_for "200 samples with names" has_named_enough
		# The later that samples are read, the likelier it is that other code has taken their place.
		kill -STOP "$(resolver_pid)"
		sleep 0.4
		kill -CONT "$(resolver_pid)"
		tally_names stop
		echo "$RIGHT right, $WRONG wrong, $UNKNOWN unknown"
		((RIGHT > 0 && WRONG == 0))
	}
	each_version check
	NODE=node check workers
}

# bats test_tags=plain-only
@test "Sparkplug code has its lines, which no jitdump gives" {
	check() {
		local flags=(--no-opt)
		[[ $("$NODE" --version) == v18.* ]] || flags+=(--no-maglev)
		launch "$NODE" "${flags[@]}" "$WORK/v8_worker.mjs"
		profile 400 --frequency 4001
		expect "[.lines[] | select(.method == \"hot.loop\") | .line] as \$lines | source(\"sparkplug\") > 0 and
			any(\$lines[]; . == $(line_of 'the calling line')) and all(\$lines[]; near($(line_of 'the calling line'); 3))"
	}
	each_version check
}

@test "a worker's optimized code has its instructions, its lines and its inlined function" {
	launch node "$WORK/v8_worker.mjs"
	profile 300
	local inlined calling
	inlined=$(line_of 'the inlined line') calling=$(line_of 'the calling line')
	expect 'percent(.methods[] | select(.source == "turbofan")) > 50'
	expect "any(.regions[].instructions[]?; (.text | test(\"div\")) and (.frames[0].file | endswith(\"/v8_worker.mjs\"))
		and (.frames[:2] | map([.method, .line])) == [[\"mixé\", $inlined], [\"hot.loop\", $calling]])"
}

# bats test_tags=any-backend
@test "a V8 of an unknown build gets a warning that names it, and its perf map is still read" {
	local address offset vaddr bytes
	cp "$(ldd "$(command -v node)" | awk '/libnode/ { print $3 }' | grep . || command -v node)" libnode.so
	# V8 itself does not read this constant, which now says that pointers have four bytes.
	address=0x$(nm -D libnode.so | awk '/ v8dbg_TaggedSize$/ { print $1 }')
	while read -r _ offset vaddr _ bytes _; do
		((address < vaddr || address >= vaddr + bytes)) ||
			printf '\4' | dd of=libnode.so bs=1 seek=$((address - vaddr + offset)) conv=notrunc status=none
	done < <(readelf -lW libnode.so | grep LOAD)
	local command=(./libnode.so)
	! ldd "$(command -v node)" | grep -q libnode || command=(env LD_PRELOAD="$DIR/libnode.so" node)
	launch "${command[@]}" "$WORK/hot.mjs"
	profile 100
	expect 'warning("v8-unknown") | test("V8 [0-9]+\\.[0-9]+ of /.*/libnode.so .*compressed pointers.*--perf-basic-prof")'
	expect 'source("turbofan") == 0'
	launch "${command[@]}" --perf-basic-prof "$WORK/hot.mjs"
	profile 100
	expect 'warning("v8-unknown") == "" and matching("hotLoop") > 50'
}
