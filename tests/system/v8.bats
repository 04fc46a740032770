# Names, tiers and lines of JavaScript, read from a Node's memory.

load helpers

COMPILED='.source | test("^(sparkplug|maglev|turbofan)$")'

# each_version FUNCTION: calls it with NODE set to the one on the PATH, and to each other version in HOTASM_MORE_NODES.
each_version() {
	local nodes=() version versions=
	[[ -n ${HOTASM_TEST_SANITIZERS-} ]] || IFS=: read -ra nodes <<<"${HOTASM_MORE_NODES-}"
	for NODE in "$(command -v node)" "${nodes[@]}"; do
		version=$("$NODE" --version)
		[[ $versions != *"${version%%.*}"* ]] || continue
		versions+=$version
		echo "$NODE $version"
		"$1"
		kill -KILL "$PID" 2>/dev/null || true
	done
}

launch_compiler() {
	launch env NODE_PATH="$WORK/page/node_modules" "$NODE" "$@" "$WORK/type_check.mjs" "$DIR/enough"
}

# names_agree_with_callers: in the stacks of v8_churn.mjs, each function stands under the builtin that it is named after.
names_agree_with_callers() {
	ctl stop "$TRIAL" --format collapsed 2>/dev/null | awk '
		match($0, /Array(Map|Filter|Some|Prototype(Find|FindIndex)|ForEach|Reduce);.*(by_[a-zA-Z]+|\[unknown\])/) {
			caller = name = tolower(substr($0, RSTART, RLENGTH))
			sub(/^array(prototype)?/, "", caller); sub(/;.*/, "", caller); sub(/.*[;_]/, "", name)
			if (name == "[unknown]") unknown += $NF
			else if (name == caller) right += $NF
			else { wrong += $NF; print }
		}
		END { printf "%d right, %d wrong, %d unknown\n", right, wrong, unknown; exit wrong > 0 || right == 0 }'
}

# bats test_tags=plain-only
@test "on TypeScript's compiler, names and tiers are those of the perf map, and lines those of the jitdump" {
	check() {
		launch_compiler --perf-basic-prof --perf-prof
		as "$ALICE" mv "/tmp/perf-$PID.map" listed
		mv "jit-$PID.dump" dumped
		begin --frequency 4001
		await_samples 4000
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
	NODE=node launch_compiler
	profile 8000 --frequency 4001
	expect "percent(.sources[] | select($COMPILED)) as \$named | \$named > 10 and source(\"[unknown]\") <= 0.02 * \$named"
	expect 'warning("no-perf-map") == ""'
}

# bats test_tags=plain-only
@test "with constant new code and five full collections a second, no sample gets a wrong name" {
	check() {
		launch "$NODE" --expose-gc "$WORK/v8_churn.mjs" "$@"
		begin --stacks --frequency 2001
		await_samples 600
		# The later that samples are read, the likelier it is that other code has taken their place.
		kill -STOP "$(resolver_pid)"
		sleep 0.4
		kill -CONT "$(resolver_pid)"
		names_agree_with_callers
	}
	each_version check
	NODE=node check workers
}

@test "a worker's optimized code has its instructions, its lines and its inlined function" {
	launch node "$WORK/v8_worker.mjs"
	profile 300
	local inlined calling
	inlined=$(grep -n 'the inlined line' "$WORK/v8_worker.mjs" | cut -d: -f1)
	calling=$(grep -n 'the calling line' "$WORK/v8_worker.mjs" | cut -d: -f1)
	expect 'percent(.methods[] | select(.source == "turbofan")) > 50'
	expect "any(.regions[].instructions[]?; (.text | test(\"div\")) and (.frames[0].file | endswith(\"/v8_worker.mjs\"))
		and (.frames[:2] | map([.method, .line])) == [[\"mixé\", $inlined], [\"hot.loop\", $calling]])"
}

# bats test_tags=any-backend
@test "a V8 of an unknown version gets a warning that names it, and its perf map is still read" {
	local address offset vaddr bytes
	cp "$(ldd "$(command -v node)" | awk '/libnode/ { print $3 }' | grep . || command -v node)" libnode.so
	address=0x$(nm -D libnode.so | awk '/Version6major_E/ { print $1 }')
	while read -r _ offset vaddr _ bytes _; do
		((address < vaddr || address >= vaddr + bytes)) ||
			printf '\143' | dd of=libnode.so bs=1 seek=$((address - vaddr + offset)) conv=notrunc status=none
	done < <(readelf -lW libnode.so | grep LOAD)
	local command=(./libnode.so)
	! ldd "$(command -v node)" | grep -q libnode || command=(env LD_PRELOAD="$DIR/libnode.so" node)
	launch "${command[@]}" "$WORK/hot.mjs"
	profile 100
	expect 'warning("v8-unknown") | test("V8 99\\.[0-9]+ of /.*/libnode.so .*--perf-basic-prof")'
	expect 'source("turbofan") == 0'
	launch "${command[@]}" --perf-basic-prof "$WORK/hot.mjs"
	profile 100
	expect 'warning("v8-unknown") == "" and matching("hotLoop") > 50'
}
