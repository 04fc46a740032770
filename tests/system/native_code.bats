# Names and instructions from ELF files.

load helpers

splits_as_expected() {
	launch "./$1"
	profile 1500 --frequency 4999
	expect '(method("seventy") | near(70; 8)) and (method("thirty") | near(30; 8))'
	agrees_with_objdump "$1" seventy
	kill -KILL "$PID"
}

# bats test_tags=any-backend
@test "every linker's layout gives the right names" {
	build fixed gcc split.c -no-pie
	build static gcc split.c -static
	build lld clang split.c -fuse-ld=lld
	build mold gcc split.c -fuse-ld=mold
	build gold gcc split.c -fuse-ld=gold
	build two-segments gcc split.c -ffunction-sections -Wl,--unique=.text.thirty,--section-start=.text=0x812340
	for program in fixed static lld mold gold two-segments; do
		splits_as_expected "$program"
	done
}

@test "a 32-bit program is decoded as one" {
	build small gcc split.c "${I386[@]}"
	splits_as_expected small
	expect 'listing("seventy") | all(.text | test("%r") | not)'
}

@test "a program that was deleted or replaced keeps its own names" {
	cp "$WORK/split" program
	launch ./program
	rm program
	cp "$WORK/behave" program
	profile 300
	expect 'method("seventy") > 50 and .methods[0].source == "program"'
}

@test "a deleted library keeps its names, and stubs and the vDSO have theirs" {
	local linker
	for linker in bfd lld mold; do
		build libnext.so gcc library.c -shared -fPIC
		build imports gcc imports.c -L. -lnext -Wl,-rpath,"$DIR" -fuse-ld="$linker"
		launch ./imports
		rm libnext.so
		begin --frequency 9999
		await_samples 5000
		finish --method main
		expect 'method("next_number") > 0 and matching("^next_number(@|\\$)plt$") > 0 and source("[vdso]") > 1'
		expect 'listing("main") | any((.text | test("^call")) and (.comment | test("^next_number(@|\\$)plt$")))'
		expect 'source("[unknown]") == 0'
		kill -KILL "$PID"
	done
}

@test "C++ names are demangled" {
	build inlined g++ inlined.cc
	launch ./inlined
	profile 500
	expect 'method("demo::Mixer<unsigned int>::stir(unsigned int)") > 5'
}

@test "stripped code is named by offset, still disassembled, and explained" {
	strip -o stripped "$WORK/split"
	launch ./stripped
	profile 400
	local name
	name=stripped+0x$(nm "$WORK/split" | awk '$3 == "seventy" { sub(/^0+/, "", $1); print $1 }')
	expect "method(\"$name\") > 50 and (warning(\"no-symbols\") | test(\"stripped\"))"
	agrees_with_objdump stripped "$name"
}

@test "data in code stays bytes, and a gap between symbols is not given its neighbour's name" {
	build odd gcc odd_code.c
	launch ./odd
	profile 600
	expect 'method("never_runs") == 0 and matching("^odd\\+0x") > 20'
	expect 'listing("around_data") | map(.text | split(" ")[0]) == ["imul", "imul", "jmp", ".byte", "imul", "dec", "jne", "ret"]'
}

@test "text that was copied to anonymous memory is tied back to its file" {
	launch "$WORK/behave" copy-text
	profile 300
	expect 'method("first_work") > 90 and .methods[0].source == "behave"'
}

@test "a corrupt ELF file gives a warning, and the daemon goes on" {
	cp "$WORK/split" corrupt
	printf '\xff\xff\xff\xff\xff\xff\xff\x7f' | dd of=corrupt bs=1 seek=40 conv=notrunc status=none
	launch ./corrupt
	profile 300
	expect 'source("corrupt") > 90 and (warning("no-symbols") | test("damaged"))'
}

@test "a library that is truncated during the trial costs only its own names" {
	build victim.so gcc library.c -shared -fPIC
	launch "$WORK/behave" load go ./victim.so in_library
	begin
	touch go
	await_samples 150
	truncate -s 100 victim.so
	await_end
	finish
	expect '.trial.end == "exited" and method("in_library") > 20'
}

# agrees_with_perf: the five hottest named methods of $PID have the shares that perf gives them at the same time.
agrees_with_perf() {
	begin --frequency 4999
	perf record -q -e cpu-clock -F 4801 -N -B --no-bpf-event -o perf.data -p "$PID" -- sleep 2
	finish
	perf report -i perf.data --stdio --sort "$1" 2>/dev/null | sed 's/\[\.\]//' |
		awk '/^ +[0-9]/ && $2 !~ /^(0x|\[k)/ && n++ < 5 { print $2, $1 + 0 }' >perf.txt
	[[ -s perf.txt ]]
	local name share
	while read -r name share; do
		expect "$2(\"$name\") | near($share; 3)"
	done <perf.txt
}

@test "python3's hottest methods agree with perf" {
	launch /usr/bin/python3 -uc $'print("ready")\nwhile True: sorted(str(i * i) for i in range(9999))'
	agrees_with_perf symbol method
}

@test "gzip's hottest code agrees with perf" {
	seq 30000000 >numbers
	launch sh -c 'echo ready; exec gzip -9 <numbers >/dev/null'
	wait_for "gzip" grep -qx gzip "/proc/$PID/comm"
	agrees_with_perf dso source
	# gzip has no symbols, so perf can give only addresses: its hottest must lie in our hottest region.
	local hottest
	hottest=$(perf report -i perf.data --stdio --sort symbol 2>/dev/null | awk '/^ +[0-9]/ && !n++ { sub(/^0x0*/, "0x", $3); print $3 }')
	expect "any(.regions[0].instructions[]; .file_address == \"$hottest\")"
}

@test "a program that was mapped before a chroot keeps its names" {
	mkdir jail
	build libjail.so gcc jail.c -shared -fPIC
	cp "$WORK/split" program
	launch unshare --map-root-user env LD_PRELOAD="$DIR/libjail.so" ./program
	[[ $(readlink "/proc/$PID/root") == "$DIR/jail" ]]
	profile 300
	expect 'method("seventy") > 50 and .methods[0].source == "program"'
}

# bats test_tags=memory
@test "ever new stacks end the trial at resolver-memory, with every sample in the profile" {
	reload "resolver-memory = 20M"
	build wander gcc wander.c
	launch ./wander
	begin --stacks --frequency 4999
	await_end
	finish
	expect '.trial.end == "limit" and (warning("limit") | contains("resolver-memory") and (contains("checkpoint") | not))'
	expect "total == $(ctl status "$TRIAL" --format json | jq .trial.samples)"
	expect 'method("wander") * total / 100 > 200'
}
