# Names for native code whose symbols are missing, ambiguous or out of the usual place.

# bats file_tags=any-backend

load helpers

# sample COMMAND...: leaves a short profile of it in report.json. 800 samples put a share within 8 points at 4.5 sigma.
sample() {
	launch "$@"
	profile 800 --frequency 4999
	kill -KILL "$PID"
}

# vaddr FILE SYMBOL
vaddr() {
	nm "$1" | awk -v name="$2" '$3 == name { sub(/^0+/, "", $1); print $1 }'
}

@test "symbols with no size or type name their own code and no other, and stripped code is split where it is called" {
	build full gcc sizeless.c -rdynamic
	strip -o stripped full
	sample ./stripped
	expect '(method("typed") | near(50; 12)) and (method("untyped") | near(25; 12))'
	expect "method(\"stripped+0x$(vaddr full unexported)\") | near(25; 12)"
	expect 'warning("no-symbols") | contains("build it without stripping")'

	sample ./full
	expect '(method("typed") | near(50; 12)) and method("untyped") > 12 and method("unexported") > 12'
	expect 'warning("no-symbols") == ""'
	agrees_with_objdump full untyped

	build hidden gcc sizeless.c -s
	sample ./hidden
	expect '[.methods[:3][] | select(.method | test("^hidden\\+0x.*[048c]0$"))] | length == 3'
}

@test "an unwind table without its index still gives the starts" {
	build full gcc tail_call.c -Wl,--no-eh-frame-hdr
	strip -o stripped full
	sample ./stripped
	expect "method(\"stripped+0x$(vaddr full reached_by_jump)\") > 80"
}

@test "installing a stripped program's debug symbols ends the warning" {
	build program gcc sizeless.c -g
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	mv program.debug elsewhere
	sample ./program
	expect 'warning("no-symbols") | contains("install its debug symbols")'
	mv elsewhere program.debug
	sample ./program
	expect 'method("typed") > 30 and warning("no-symbols") == ""'
}

@test "a file that is not stripped is not said to be" {
	build odd gcc odd_code.c
	sample ./odd
	expect 'warning("no-symbols") | contains("does not cover") and (contains("strip") | not)'
}

@test "musl's memcpy has its name" {
	local linking
	for linking in -pie -static; do
		build copying musl-gcc copying.c "$linking"
		sample ./copying
		expect 'method("memcpy") > 80'
	done
}

@test "a program without section headers has its exported names" {
	local style
	for style in gnu sysv; do
		build full gcc split.c -rdynamic -Wl,--hash-style="$style"
		llvm-objcopy --strip-sections full "$style"
		sample "./$style"
		expect 'method("seventy") > 50 and method("thirty") > 15'
	done
}

@test "a library inside an archive or behind a program has its names" {
	build library.so gcc embedded.c -DLIBRARY -shared -fPIC
	build embedded gcc embedded.c
	cp embedded host
	local file
	for file in archive host; do
		truncate -s 65536 "$file"
		cat library.so >>"$file"
		sample ./embedded "$file" 65536 "$(vaddr library.so in_library)"
		expect "method(\"in_library\") > 90 and source(\"$file\") > 90"
	done
}

@test "text that was remapped before the trial is tied back to its file" {
	build remapped gcc remapped.c -fno-toplevel-reorder -no-pie
	sample ./remapped
	expect 'method("hot_loop") > 90'
}

@test "a folded function has one name, and says with which it shares its address" {
	build folded clang folded.c -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all
	sample ./folded
	expect 'method("really_hot") > 90 and .regions[0].detail == "shares its address with never_called"'
}

@test "two static functions of one name are told apart by their files" {
	build first.o gcc namesakes.c -g -c
	cp "$SOURCE/tests/workloads/namesakes.c" other.c
	gcc -O2 -g -D_GNU_SOURCE -DMAIN -I"$SOURCE/tests/workloads" -o program other.c first.o
	sample ./program
	expect '(method("helper (namesakes.c)") | near(75; 12)) and (method("helper (other.c)") | near(25; 12))'
}

@test "clones, glibc's aliases and very long symbols have the names of the source" {
	build decorated g++ decorated.cc -g
	nm decorated | grep -q '_Z4stepl.part'
	sample ./decorated
	expect 'method("step(long)") > 3 and matching("^void hot<a_type_with_a_long_name<0>, .*<149> ?>\\(long\\)$") > 3'
	expect 'source("libc.so.6") > 3 and ([.. | strings | select(test("__GI_|\\[clone"))] == [])'
}
