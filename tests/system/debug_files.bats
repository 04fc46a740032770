# Split DWARF, supplementary files, folded functions, and the warning for code without lines.
# bats file_tags=any-backend

load helpers

# sample PROGRAM [SAMPLES]: with every region listed.
sample() {
	echo "$1"
	launch "$1"
	begin --frequency 9999
	await_samples "${2:-200}"
	finish --hot-threshold 0
	kill -KILL "$PID"
}

# has_inlining PROGRAM: for a build of mix.c.
has_inlining() {
	sample "$1"
	expect 'any(listing("work")[].frames; map([.method, .line]) == [["mix", 6], ["work", 12]]) and warning("no-lines") == ""'
}

# lacks_lines PROGRAM PATTERN: the warning matches, and the line of mix() is given to no other function.
lacks_lines() {
	sample "$1"
	expect "(warning(\"no-lines\") | test(\"$2\")) and method(\"work\") > 50"
	expect 'all(listing("work")[].frames[]?; .line != 6 or .method == "[unknown]")'
}

@test "split DWARF gives llvm-symbolizer's frames, from .dwo and .dwp files of gcc and clang, DWARF 4 and 5" {
	echo 'int first(int x) { for (int i = 0; i < x; i++) { int y = i * x; x ^= y; } return x; }' >first.cc
	local way compiler version packer
	for way in g++,4,dwp g++,5,llvm-dwp clang++,4,llvm-dwp clang++,5,llvm-dwp; do
		IFS=, read -r compiler version packer <<<"$way"
		# The hot unit comes second, so that its parts of the shared sections do not start at 0.
		"$compiler" -O2 -g "-gdwarf-$version" -gsplit-dwarf -c first.cc "$SOURCE/tests/workloads/inlined.cc"
		"$compiler" -o program first.o inlined.o
		sample ./program 1000
		ADDR2LINE=llvm-addr2line LEAST=15 oracle addr2line program
		expect 'percent(.inlined_methods[] | select(.method | test("scramble"))) > 10'
		"$packer" -o program.dwp first.dwo inlined.dwo
		mkdir away
		mv ./*.dwo away
		sample ./program 1000
		mv away/* .
		rm -r away program.dwp
		ADDR2LINE=llvm-addr2line LEAST=15 oracle addr2line program
	done
}

@test "Rust's split-debuginfo has lines and inlined frames" {
	local way
	for way in packed unpacked; do
		HOME=~root rustc -O -g -C "split-debuginfo=$way" -o "$way" "$SOURCE/tests/workloads/hot.rs"
		sample "./$way"
		expect 'any(listing("hot::hot")[].frames[]; .method == "hot::step" and .line == 4)'
	done
}

@test "a .dwo file that is missing or of another build is reported, until the right one is beside the program" {
	mkdir objects
	build objects/mix.o gcc mix.c -g -gsplit-dwarf -gz -c
	gcc -o mix objects/mix.o
	mv objects/mix.dwo kept
	lacks_lines ./mix 'objects/mix.dwo, is missing'
	build objects/mix.o gcc folded.c -g -gsplit-dwarf -c
	lacks_lines ./mix 'objects/mix.dwo, is of another build'
	cp kept mix.dwo
	has_inlining ./mix
}

@test "a .dwo file is looked for in the target's root" {
	build mix.o gcc mix.c -g -gsplit-dwarf -c -fdebug-prefix-map="$DIR=/tmp/built"
	gcc -o mix mix.o
	# shellcheck disable=SC2016 # for the inner shell
	launch_container sh -c 'mkdir /tmp/built && cat <&5 >/tmp/mix && cat <&6 >/tmp/built/mix.dwo && chmod +x /tmp/mix && exec /tmp/mix' 5<mix 6<mix.dwo
	profile 200 --frequency 9999
	expect '.lines[0].method == "mix"'
}

@test "a supplementary file is read, and reported while it is missing or of another build" {
	build other gcc folded.c -g
	local flags
	for flags in -m -5m; do
		build mix gcc mix.c -g
		cp mix twin
		dwz "$flags" "$DIR/kept" -M shared mix twin
		lacks_lines ./mix 'shared, the supplementary debug file of .* is missing'
		cp other one
		cp other two
		dwz "$flags" shared one two
		lacks_lines ./mix 'supplementary .* is of another build'
		mv kept shared
		has_inlining ./mix
		rm shared
	done
}

@test "code without DWARF is reported with the cause, until the advice is followed" {
	build mix gcc mix.c
	lacks_lines ./mix 'mix was built without -g'
	echo 'int other;' | gcc -g -c -x c -o other.o -
	build mix gcc mix.c other.o
	lacks_lines ./mix 'parts of .*mix that were built without -g'
	build mix gcc mix.c -g -rdynamic
	has_inlining ./mix
	objcopy --strip-all mix stripped
	lacks_lines ./stripped 'is stripped .* do not strip it'
	objcopy --only-keep-debug mix mix.debug
	objcopy --strip-all --add-gnu-debuglink=mix.debug mix linked
	mv mix.debug kept
	lacks_lines ./linked 'is stripped .* put its mix.debug beside it'
	mv kept mix.debug
	has_inlining ./linked
}

@test "stripped code is reported until its debug package is installed" {
	mkdir installed
	stop_daemon
	start_daemon unshare --mount sh -ec 'mount --bind installed /usr/lib/debug && exec "$@"' sh
	build mix gcc mix.c -g -rdynamic -Wl,--build-id=0xabcdef0123456789
	objcopy --only-keep-debug mix mix.debug
	objcopy --strip-all mix stripped
	objcopy --strip-all --add-gnu-debuglink=mix.debug mix linked
	mv mix.debug kept
	lacks_lines ./stripped 'Install its debug package, or build'
	lacks_lines ./linked 'Install its debug package, or put'
	install -D -m 644 kept installed/.build-id/ab/cdef0123456789.debug
	has_inlining ./stripped
	has_inlining ./linked
}

@test "damaged DWARF is reported, until the program is built again" {
	build mix gcc mix.c -g
	objcopy --dump-section .debug_line=lines mix
	head -c "$(stat -c %s lines)" /dev/zero | tr '\0' '\377' >damage
	objcopy --update-section .debug_line=damage mix damaged
	lacks_lines ./damaged 'debug information of .*damaged is damaged'
	has_inlining ./mix
}

@test "DWARF that is too large to unpack is reported, until it is unpacked or the limit is raised" {
	build plain gcc mix.c -g
	objcopy --dump-section .debug_str=debug.str plain
	# objcopy refuses a section that is ten times as large as its file.
	head -c 4M /dev/urandom >>debug.str
	truncate --size 30M debug.str
	objcopy --update-section .debug_str=debug.str plain
	objcopy --compress-debug-sections=zstd plain packed
	has_inlining ./packed
	reload "resolver-memory = 80M"
	lacks_lines ./packed 'too large to unpack'
	objcopy --decompress-debug-sections packed
	has_inlining ./packed
}

@test "folded functions have one name throughout, and that function's lines" {
	local linker
	for linker in lld gold; do
		build folded clang folded.c -g -ffunction-sections "-fuse-ld=$linker" -Wl,--icf=all
		[[ $(nm folded | awk '/really_hot|never_called/ { print $1 }' | uniq | wc -l) == 1 ]]
		sample ./folded
		# shellcheck disable=SC2016 # for jq
		expect '.methods[0].method as $name | {never_called: [6, 12], really_hot: [14, 20]}[$name] as [$first, $last] |
			[listing($name)[].frames[] | select(.line > 0)] |
			length > 3 and all(.method == $name and .line >= $first and .line <= $last)'
	done
}

@test "folded functions of different files, or with inlined calls, are named after the lines that DWARF has" {
	sed 's/work(/labour(/; /^int main/,$d' "$SOURCE/tests/workloads/mix.c" >first.c
	build mix clang mix.c first.c "-I$SOURCE/tests/workloads" -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all
	clang -O2 -D_GNU_SOURCE -o reversed first.c "$SOURCE/tests/workloads/mix.c" "-I$SOURCE/tests/workloads" -g \
		-ffunction-sections -fuse-ld=lld -Wl,--icf=all
	local program
	for program in mix reversed; do
		sample "./$program"
		# shellcheck disable=SC2016 # for jq
		expect '.methods[0].method as $name | {work: "/mix.c", labour: "/first.c"}[$name] as $file |
			listing($name) | length > 3 and all(.frames[-1] | .method == $name and (.file | endswith($file)))'
	done
}

@test "a clone of a function has one name among the methods and the lines" {
	build mix gcc mix.c -g
	objcopy --redefine-sym work=labour.part.0 mix
	sample ./mix
	# shellcheck disable=SC2016 # for jq
	expect '.methods[0].method as $name | listing($name) | length > 3 and all(.frames[-1].method == $name)'
}
