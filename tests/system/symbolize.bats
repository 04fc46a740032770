#!/usr/bin/env bats
# Symbols that are added when a saved profile is reported: from --symbols, and from debuginfod.
# bats file_tags=any-backend

load helpers

# Profiles three stripped programs once for all the tests. "bare" has no unwind tables either, so nothing but a symbol
# tells where its static functions begin.
setup_file() {
	unset DEBUGINFOD_URLS
	enter_directory
	export SAVED=$DIR
	start_daemon
	mkdir -p debug/deep other
	build full g++ inlined.cc -g -Wl,--build-id
	build bare.full gcc split.c -g -Wl,--build-id -fno-asynchronous-unwind-tables
	build other/split gcc split.c -g -O1 -Wl,--build-id
	objcopy --only-keep-debug --compress-debug-sections full debug/deep/app.debug
	strip -o app full
	strip -o bare bare.full
	cat >left.c <<-'END'
		__attribute__((noipa)) static void work(void) { for (volatile int i = 0; i < 99999;) i++; }
		void left(void) { work(); }
	END
	sed s/left/right/ left.c >right.c
	cat >odd.c <<-'END'
		#include <stdio.h>
		void left(void), right(void), sizeless(void);
		__asm__(".text; sizeless: mov $200000, %ecx; 1: dec %ecx; jnz 1b; ret");
		int main(void) { puts("ready"); fflush(stdout); for (;;) { left(); right(); sizeless(); } }
	END
	gcc -O1 -g -Wl,--build-id -o odd odd.c left.c right.c
	objcopy --only-keep-debug odd debug/odd.debug
	strip odd
	local program
	for program in app bare odd; do
		launch "./$program"
		begin --stacks --frequency 4999
		await_samples 1500
		ctl stop "$TRIAL" -o "$program.hotasm"
		kill -KILL "$PID"
	done
	stop_daemon
}

teardown_file() {
	rm -rf "$SAVED"
}

setup() {
	unset "${!DEBUGINFOD_@}"
	enter_directory
	touch daemon.log
	cp -r "$SAVED"/{*.hotasm,app,full,bare.full,debug,other} .
	export DEBUGINFOD_CACHE_PATH=$DIR/cache no_proxy=127.0.0.1
}

# report PROFILE FLAGS...: leaves report.json, and the warnings of standard error in "errors".
report() {
	as "$ALICE" "${ENTER[@]}" hotasmctl report "$@" --format json --hot-threshold 0 >report.json 2>errors
}

is_nameless() {
	expect 'total > 1000 and matching("^app\\+0x") > 90 and (warning("no-symbols") | contains("/app"))'
}

is_named() {
	expect 'matching("^app\\+0x") == 0 and matching("demo::Mixer") > 90 and (warning("no-symbols") | contains("/app") | not)'
	expect 'percent(.inlined_methods[] | select(.method | test("scramble"))) > 10'
	cp full app
	ADDR2LINE=llvm-addr2line LEAST=20 oracle addr2line app
}

# debuginfod cannot listen on loopback alone, so the servers get a network of their own, which has nothing else.
# serve COMMAND...: starts one there, as Alice, and has report() run there too.
serve() {
	launch unshare --map-root-user --net sh -c 'ip link set lo up && echo ready && exec "$@"' sh "$@"
	ENTER=(nsenter --target "$PID" --user --net --preserve-credentials)
	export DEBUGINFOD_URLS=http://127.0.0.1:8002
}

has_indexed() {
	[[ $(as "$ALICE" "${ENTER[@]}" curl -sf "$DEBUGINFOD_URLS/metrics") =~ found_debuginfo_total[^$'\n']*\ $1 ]]
}

# serve_debuginfod DIRECTORY FILE-COUNT
serve_debuginfod() {
	serve debuginfod --port 8002 --database "$DIR/index" --concurrency 1 --scan-file-dir "$DIR/$1"
	wait_for "debuginfod's index" has_indexed "$2"
}

# serve_fake STATEMENT: a server that runs this Python for each request.
serve_fake() {
	serve python3 -uc "
import http.server, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self): $1
server = http.server.ThreadingHTTPServer(('127.0.0.1', 8002), Handler)
print('listening')
server.serve_forever()"
	wait_for "the server" grep -q listening "out.$PID"
}

@test "a saved profile gets names, lines and inlining from a debug file, and keeps them" {
	report app.hotasm
	is_nameless
	local total
	total=$(query total)
	report app.hotasm --symbols debug/deep/app.debug -o named.hotasm
	diff /dev/null errors
	is_named
	expect "total == $total"
	mv report.json first.json
	report named.hotasm
	cmp first.json report.json
	run -0 ctl report named.hotasm --format collapsed
	says ';main;demo::Mixer<unsigned int>::order();'
	run -0 ctl report named.hotasm --method introsort
	[[ $output == *'call'*'introsort'* && $output != *'app+0x'* ]]
	[[ -z ${HOTASM_RELEASED-} ]] || "$HOTASM_RELEASED/bin/hotasmctl" report named.hotasm | grep -q scramble
}

@test "a directory is searched, a window is split at its functions, and diff takes symbols for either side" {
	mkfifo debug/fifo
	cp bare.full other/split app debug
	report app.hotasm --symbols debug
	diff /dev/null errors
	is_named
	report bare.hotasm --symbols debug
	expect '(method("seventy") | near(70; 10)) and matching("^bare\\+0x") == 0 and .lines[0].line == 5'
	agrees_with_objdump bare.full seventy
	ctl diff app.hotasm bare.hotasm --symbols full --symbols bare.full >changes 2>errors
	run ! grep 'not used' errors
	grep -q seventy changes
	grep -q Mixer changes
}

@test "a symbol without a size names its code, and static functions of one name stay apart" {
	report odd.hotasm --symbols debug/odd.debug
	expect 'method("sizeless") > 2 and method("work (left.c)") > 2 and method("work (right.c)") > 2'
	expect 'matching("^odd\\+0x") == 0'
}

@test "a file of another build, a stripped one and a damaged one are refused" {
	head -c 3000 full >short
	report app.hotasm --symbols other/split --symbols app --symbols short --symbols bare.hotasm
	is_nameless
	grep 'other/split is not used: no sampled code has its build id' errors
	grep 'app is not used: it is stripped' errors
	grep 'short is not used' errors
	grep 'bare.hotasm is not used: it is not an ELF file' errors
	run -2 ctl report app.hotasm --symbols missing
	says 'cannot use --symbols missing'
}

@test "debuginfod gives names, lines and inlining, with the dwz file, within a size limit" {
	mkdir served
	cp full served/one
	cp full served/two
	dwz -m served/shared -M /nowhere/shared served/{one,two}
	serve_debuginfod served 3
	DEBUGINFOD_MAXSIZE=1000 report app.hotasm
	is_nameless
	grep 'app are larger than 1000 bytes' errors
	report app.hotasm -o named.hotasm
	diff /dev/null errors
	is_named
}

@test "a server that is down, or sends another build, costs a warning" {
	serve_fake "self.send_response(200); self.end_headers(); self.wfile.write(open('other/split', 'rb').read())"
	DEBUGINFOD_URLS=http://127.0.0.1:8003 report app.hotasm
	is_nameless
	(($(grep -c 'cannot fetch the symbols of .*Connection refused' errors) == 1))
	report app.hotasm
	is_nameless
	grep 'sent for app is not used: it is of another build' errors

	# As the warning advises: the right server, and no wrong file in the cache.
	serve_fake "self.send_response(200); self.end_headers(); self.wfile.write(open('full', 'rb').read())"
	rm -r "cache/$(grep -oP 'sent for app .* remove \K[0-9a-f]+' errors)"
	report app.hotasm
	is_named
	run -1 grep -e 'sent for app ' -e 'cannot fetch' errors
}

@test "a slow server is asked once, and costs a warning" {
	serve_fake "print('asked'); time.sleep(600)"
	DEBUGINFOD_MAXTIME=1 report app.hotasm
	is_nameless
	(($(grep -c 'too slow' errors) == 1 && $(grep -c asked "out.$PID") <= 1))
}

@test "a slow server answers within a longer time limit" {
	serve_fake "time.sleep(3 * ('$(readelf -n full | awk '/Build ID/ { print $3 }')' in self.path)); self.send_response(200); self.end_headers(); self.wfile.write(open('full', 'rb').read())"
	DEBUGINFOD_MAXTIME=1 DEBUGINFOD_TIMEOUT=1 report app.hotasm
	grep 'too slow' errors
	DEBUGINFOD_MAXTIME=100 DEBUGINFOD_TIMEOUT=100 report app.hotasm
	is_named
	run -1 grep 'too slow' errors
}

@test "a missing libdebuginfod or resolver is named, and symbols come once it is there" {
	serve_fake "self.send_response(200); self.end_headers(); self.wfile.write(open('full', 'rb').read())"
	mkdir libraries
	touch libraries/libdebuginfod.so.1
	LD_LIBRARY_PATH=$DIR/libraries report app.hotasm
	grep 'libdebuginfod.so.1 cannot be loaded' errors
	report app.hotasm
	is_named
	run -1 grep 'cannot be loaded' errors

	unset DEBUGINFOD_URLS
	# A file beside the program comes before the installed one.
	cp "$(command -v hotasmctl)" .
	install -m 755 /dev/null hotasm-resolver
	as "$ALICE" ./hotasmctl report app.hotasm --symbols full --format json >report.json 2>errors
	grep 'Install all of hotasm' errors
	cp "$HOTASM_PREFIX/libexec/hotasm/hotasm-resolver" .
	as "$ALICE" ./hotasmctl report app.hotasm --symbols full --format json --hot-threshold 0 >report.json 2>errors
	is_named
	run -1 grep 'Install all of hotasm' errors
}

@test "a terminal shows the progress of a fetch, and Ctrl-C skips it" {
	serve_fake "self.send_response(200); self.send_header('Content-Length', 3 << 20); self.end_headers(); \
		self.wfile.write(bytes(1 << 20)); time.sleep(600)"
	{ wait_for "the progress" grep -q 'symbols for app: 1.0 of 3.0 MiB' screen && printf '\003'; } |
		as "$ALICE" "${ENTER[@]}" script -qefc "exec hotasmctl report app.hotasm --report-to report.json" screen
	is_nameless
	grep 'interrupted while fetching the symbols of app' screen
}
