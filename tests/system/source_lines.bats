# Lines and inlining from DWARF and jitdump.

load helpers

# profile_whole PROGRAM SAMPLES: with every region listed.
profile_whole() {
	launch "$1"
	begin --frequency 9999
	await_samples "$2"
	finish --hot-threshold 0
	kill -KILL "$PID"
}

has_lines_of_split() {
	profile_whole "$1" 500
	expect '.lines[0] | .method == "seventy" and (.file | endswith("/split.c")) and .line == 5'
}

# bats test_tags=any-backend
@test "frames and lines equal addr2line's, for gcc and clang, DWARF 4 and 5" {
	build gcc5 g++ inlined.cc -gdwarf-5
	build gcc4 g++ inlined.cc -gdwarf-4 -gz
	build clang5 clang++ inlined.cc -gdwarf-5
	build clang4 clang++ inlined.cc -gdwarf-4 -fuse-ld=lld
	local program
	for program in gcc5 gcc4 clang5 clang4; do
		profile_whole "./$program" 5000
		ADDR2LINE=llvm-addr2line LEAST=40 oracle addr2line "$program"
		[[ $program == *5 ]] || LEAST=40 oracle addr2line "$program"
		expect 'percent(.inlined_methods[] | select(.method | test("scramble"))) > 10 and matching("scramble") == 0'
	done
}

@test "Rust and Go have lines and inlined frames" {
	HOME=~root rustc -O -g -o rust "$SOURCE/tests/workloads/hot.rs"
	profile_whole ./rust 1000
	expect 'method("hot::hot") > 90 and any(listing("hot::hot")[].frames[]; .method == "hot::step" and .line == 4)'
	GOCACHE=$WORK/go-cache go build -o go "$SOURCE/tests/workloads/hot.go"
	profile_whole ./go 1000
	expect 'any(listing("main.hot")[].frames; map([.method, .line]) == [["main.step", 7], ["main.hot", 13]])'
}

@test "debug information is found compressed, by debuglink, shared by dwz, and as MiniDebugInfo" {
	objcopy --compress-debug-sections=zstd "$WORK/split" zstd
	has_lines_of_split ./zstd

	build linked gcc split.c -g -Wl,--build-id=none
	cp linked twin
	dwz -m shared.debug -M "$DIR/shared.debug" linked twin
	mkdir .debug
	objcopy --only-keep-debug linked .debug/linked.debug
	objcopy --strip-all --add-gnu-debuglink=.debug/linked.debug linked
	has_lines_of_split ./linked
	objcopy --only-keep-debug "$WORK/behave" .debug/linked.debug
	profile_whole ./linked 500
	expect '.lines == [] or all(.lines[]; .file | test("behave|workload.h") | not)'
	expect 'matching("^linked\\+0x") > 90'

	objcopy --strip-debug --only-keep-debug "$WORK/split" symbols
	xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz "$WORK/split" mini
	profile_whole ./mini 500
	expect 'method("seventy") > 40'
}

@test "libc shows its internal functions and lines" {
	seq 2000000 | shuf >numbers
	ctl run --format json --report-to report.json --hot-threshold 0 -- env LC_ALL=C.UTF-8 sort -o /dev/null numbers
	expect 'any(.regions[]; .source == "libc.so.6" and (.method | test("^__(str|mem).*_(sse|avx|evex)")) and (.instructions[0].frames[0] | .line > 0 and (.file | endswith(".S"))))'
}

# Prints the data of an HTML page.
unpack_page() {
	local block
	grep -oP 'type="application/gzip"[^>]*>\K[^<]*' "$1" | while read -r block; do base64 -d <<<"$block" | zcat; done
}

@test "--source shows the lines that can be read, and says which cannot" {
	cp "$SOURCE"/tests/workloads/{inlined.cc,workload.h} .
	g++ -O2 -g -o inlined inlined.cc
	profile_whole ./inlined 2000
	run -0 ctl report --source
	says "| return value * 2654435761U;"
	says ", inlined in demo::Mixer<unsigned int>::stir(unsigned int) (inlined.cc:"
	says "....[Hottest Lines]"
	says "....[Hottest Methods (innermost inlined)]"

	mkdir elsewhere
	ln -s ../inlined.cc elsewhere/inlined.cc
	run -0 as "$ALICE" env -C elsewhere hotasmctl report --source
	says "Some source files were left out, such as /"
	says "add --source-root"
	[[ $output != *2654435761U* ]]
	run -0 ctl report --source --source-root elsewhere --report-to page.html
	says "Some source files were left out"
	unpack_page page.html >blocks
	grep -qF inlined.cc blocks
	run -1 grep 2654435761U blocks
	ctl report --source --report-to with-source.html
	unpack_page with-source.html | grep -qF 2654435761U
	ctl report --report-to without.html
	unpack_page without.html >blocks
	run -1 grep 2654435761U blocks
	run -0 as "$ALICE" env -C elsewhere hotasmctl report --source --source-root . --source-root ..
	says "| return value * 2654435761U;"
	[[ $output != *"left out, such as $DIR"* ]]
	run -2 ctl report --source --source-root absent
	says "cannot use --source-root absent"

	sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' inlined.cc
	run -0 ctl report --source
	says $'| return value * 2654435761U;\n'
	says "was written after the trial began"
	rm inlined.cc
	ctl report --source | grep -q 'WARNING: Some source files cannot be read'
}

@test "a jitdump is followed through loads and moves, in either byte order and in a time namespace" {
	local way
	for way in native swapped shifted; do
		case $way in
		native) launch "$WORK/jitdump" "$way" ;;
		swapped) launch "$WORK/jitdump" "$way" swapped ;;
		shifted) launch unshare --map-root-user --time --monotonic 99999 "$WORK/jitdump" "$way" ;;
		esac
		begin
		touch "$way"
		await_end
		finish
		expect '(method("alpha") | near(66; 4)) and (method("beta") | near(33; 4)) and warning("bad-jitdump") == ""'
		expect '[.regions[] | select(.method == "alpha")] | length == 2 and all(.instructions | map(.frames[0].line) == [10, 10, 11, 11, 11])'
		expect 'listing("beta") | .[0].bytes == "f20f38f1d1" and .[-1].frames == [{method: "beta", file: "/scripts/loop.js", line: 21}]'
	done
}

@test "Node with --perf-prof shows JavaScript lines, for modules and for CommonJS" {
	cp "$WORK/hot.mjs" .
	cp hot.mjs hot.js
	local script
	for script in hot.mjs hot.js; do
		launch node --perf-prof "$DIR/$script"
		profile 600
		expect "matching(\"hotLoop\") > 80 and any(.regions[0].instructions[]; (.text | test(\"imul\")) and (.frames[0] | .line == 5 and (.file | endswith(\"/$script\"))))"
		kill -KILL "$PID"
	done
}
