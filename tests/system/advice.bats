# Each test provokes a warning, does what it advises, and sees it go. jit_advice.bats does so for nameless JIT code.
# bats file_tags=any-backend

load helpers

# warns CODE PATTERN
warns() {
	expect "warning(\"$1\") | test(\"$2\")"
}

is_gone() {
	expect "total > 0 and warning(\"$1\") == \"\""
}

# briefly FLAGS...: a trial on $PID that ends by itself.
briefly() {
	begin "$@"
	await_end
	finish
}

launch_unlisted() {
	launch "$WORK/jit" unlisted
	MAP=/tmp/perf-$PID.map
	LINE="$(head -n 1 "out.$PID") e listed"
}

write_map() {
	as "$ALICE" tee "$MAP" >/dev/null
}

@test "no samples and few samples: a longer trial, a higher rate, another event, no delay, a busy target" {
	launch "$WORK/split"
	briefly --frequency 1 --duration 10ms
	warns no-samples "too short.*raise --frequency"
	briefly --event cpu-clock --period 1000000000 --duration 10ms
	warns no-samples "too short.*shorten --period"
	profile 10 --frequency 100
	warns few-samples "Profile for longer"
	profile 1000 --frequency 9999
	is_gone no-samples
	is_gone few-samples
	begin --delay 1m
	finish
	warns no-samples "Shorten --delay"
	briefly --event emulation-faults --period 1 --duration 400ms
	warns no-samples "Try --event cpu-clock"
	kill -STOP "$PID"
	wait_for "the stop" grep -q stopped "/proc/$PID/status"
	briefly --duration 50ms
	warns no-samples "while it is busy"
	kill -CONT "$PID"
	profile 5 --event cpu-clock --period 1000000 --delay 1ms
	is_gone no-samples
}

@test "an empty or cool view: another thread, window, method or threshold" {
	launch "$WORK/split"
	profile 100
	finish --thread nobody
	warns no-samples "Leave them out"
	finish --from 3m
	warns no-samples "Widen the window"
	finish --method nothing
	warns no-method "part of a name"
	finish --hot-threshold 0.99
	warns no-hot-region "Lower --hot-threshold"
	finish --from 0 --hot-threshold 0.1
	is_gone no-samples
	is_gone no-hot-region
	finish --method seven
	is_gone no-method
	run -0 ctl report --format collapsed
	says "Start it with --stacks"
	profile 20 --stacks
	run -0 ctl report --format collapsed
	[[ $output == *";seventy"* && $output != *--stacks* ]]
}

@test "threads that wait are found by the wall event" {
	launch /usr/bin/python3 -uc $'import threading, time\nthreading.Thread(target=lambda: [0 for _ in iter(int, 1) if 0]).start()\nprint("ready")\nwhile True: time.sleep(0.02)'
	profile 3 --event cpu-clock --frequency 10
	finish --thread "$PID"
	warns no-samples "--event wall"
	profile 6 --event wall
	finish --thread "$PID"
	is_gone no-samples
}

@test "limits that an administrator can raise: the trial's length, the frequency, entries, and reading memory" {
	reload "trial-length = 300ms" "frequency = 500" "perf-map-entries = 1000" "read-memory = off"
	launch "$WORK/jit"
	briefly --frequency 2000
	warns limit "raise the limit"
	warns frequency-clamped "raise the limit"
	warns no-memory "turn it on"
	expect 'warning("few-samples") | endswith("Profile for longer.")'
	seq -f '%g 1 filler' 1001 | as "$ALICE" tee -a "/tmp/perf-$PID.map" >/dev/null
	briefly
	warns perf-map-limit "raise the limit"
	warns no-perf-map "could not be read to its end.$"
	reload
	briefly --frequency 2000 --duration 400ms
	expect 'method("alpha loop") > 50 and [.warnings[].code] - ["few-samples", "no-lines"] == []'
}

@test "a share of the machine's samples: a lower frequency, a longer period, or fewer threads" {
	reload "samples-per-second = 1000"
	launch "$WORK/split"
	begin --event cpu-clock --frequency 20000
	is_lowered() {
		ctl report --format json >report.json && warns frequency-lowered "$1"
	}
	wait_for "a lower rate" is_lowered "Lower --frequency"
	finish
	profile 100 --event cpu-clock --frequency 300
	is_gone frequency-lowered
	begin --event cpu-clock --period 50000
	wait_for "a lower rate" is_lowered "Raise --period"
	finish
	profile 100 --event cpu-clock --period 3000000
	is_gone frequency-lowered
	kill -KILL "$PID"
	reload
	launch "$WORK/crowd" 200 never
	profile 1 --event wall --frequency 1000
	warns frequency-clamped "Choose threads with --tid"
	profile 1 --event wall --frequency 1000 --tid "$PID"
	is_gone frequency-clamped
}

@test "a perf map that is missing, unfinished, unreadable or in the way" {
	launch_unlisted
	profile 20
	warns no-perf-map "START SIZE NAME"
	as "$ALICE" mkfifo "$MAP"
	profile 20
	warns bad-perf-map "Remove it"
	warns no-perf-map "was not read.$"
	rm "$MAP"
	as "$BOB" touch "$MAP"
	profile 20
	warns bad-perf-map "Have its owner remove it"
	as "$BOB" rm "$MAP"
	echo "$LINE" | write_map
	touch -d '1 hour ago' "$MAP"
	profile 20
	warns stale-perf-map "Remove it"
	rm "$MAP"
	echo "$LINE" | iconv -t UTF-16 | write_map
	profile 20
	warns bad-perf-map "must be UTF-8"
	printf %s "$LINE" | write_map
	profile 20
	warns no-perf-map "flush the file"
	echo >>"$MAP"
	chmod 0 "$MAP"
	profile 20
	warns bad-perf-map "Make it readable"
	chmod 600 "$MAP"
	profile 20
	expect 'method("listed") > 50 and all(.warnings[]; .code | test("perf-map") | not)'
}

@test "a program that cannot be read" {
	cp "$WORK/split" program
	launch ./program
	chmod 0 program
	profile 20
	warns no-symbols "Make it readable"
	chmod 755 program
	profile 20
	is_gone no-symbols
}

@test "code in an ELF file for another machine is named by a perf map" {
	launch /usr/bin/python3 -uc "
import ctypes, mmap
image = bytearray(open('$WORK/split', 'rb').read())
image[18:20] = b'\\xf3\\0'  # e_machine: RISC-V
image[4096:4102] = b'\\x48\\x0f\\xaf\\xc0\\xeb\\xfa'  # 1: imul %rax,%rax; jmp 1b
file = open('foreign', 'w+b', 0)
file.write(image)
memory = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + 4096
print('%x 6 listed' % address, 'ready', sep='\\n')
ctypes.CFUNCTYPE(None)(address)()"
	profile 50
	warns no-symbols "List its code in a perf map"
	head -n 1 "out.$PID" | MAP=/tmp/perf-$PID.map write_map
	profile 50
	expect 'method("listed") > 50 and (warning("no-symbols") | test("foreign") | not)'
}

@test "a program that is deleted too soon, or damaged" {
	install -o "$ALICE" "$WORK/split" program
	launch sh -c 'echo ready; until [ -e go ]; do sleep 0.01; done; ./program 0.1; rm program; exec sleep 99'
	begin
	kill -STOP "$(sampler_pid)"
	touch go
	wait_for "the deletion" test ! -e program
	kill -CONT "$(sampler_pid)"
	finish
	warns no-symbols "Leave it in place"
	cp "$WORK/split" program
	printf '\xff\xff\xff\xff\xff\xff\xff\x7f' | dd of=program bs=1 seek=40 conv=notrunc status=none
	rm report.json
	ctl run --format json --report-to report.json -- ./program 0.1
	warns no-symbols "Rebuild or reinstall"
	cp "$WORK/split" program
	rm report.json
	ctl run --format json --report-to report.json -- ./program 0.1
	expect 'method("seventy") > 30 and (warning("no-symbols") | test("program") | not)'
}

@test "samples are no longer lost at a lower frequency, with a daemon that gets CPU time" {
	launch "$WORK/split"
	cpu_ns() {
		cut -d ' ' -f 1 "/proc/$PID/schedstat"
	}
	has_run_until() {
		(($(cpu_ns) > $1))
	}
	starve() {
		begin --backend perf --stacks "$@"
		kill -STOP "$(sampler_pid)"
		wait_for "CPU time" has_run_until $(($(cpu_ns) + 300000000))
		kill -CONT "$(sampler_pid)"
		wait_for "CPU time" has_run_until $(($(cpu_ns) + 100000000))
		finish
	}
	starve --event cpu-clock --period 50000
	warns lost-samples "Raise --period"
	profile 5 --backend perf --stacks --event cpu-clock --period 10000000
	is_gone lost-samples
	starve --frequency 20000
	warns lost-samples "Lower --frequency, or give the daemon more CPU time"
	profile 5 --backend perf --stacks --frequency 100
	is_gone lost-samples
}

@test "code that was being replaced is named once the program has warmed up" {
	build early gcc early_jitdump.c
	launch ./early alpha +first "$DIR/go" beta
	begin
	await_samples 50
	ctl report >/dev/null
	kill -STOP "$(resolver_pid)"
	await_samples "$(($(ctl status --format json | jq .trial.samples) + 50))"
	touch go
	wait_for "the new code" awk 'END { exit NR < 2 }' "out.$PID"
	kill -CONT "$(resolver_pid)"
	finish
	warns code-replaced "warmed up"
	profile 50
	is_gone code-replaced
}

@test "an interrupted trial is followed by a whole one" {
	launch "$WORK/split"
	begin
	await_samples 20
	kill -KILL "$(resolver_pid)"
	await_end
	finish
	warns interrupted "Start another"
	profile 20
	is_gone interrupted
	begin
	kill -KILL "$(sampler_pid)"
	await_end
	finish
	warns no-samples "no checkpoint. Start another"
	profile 20
	is_gone no-samples
}

@test "a process that is not dumpable is profiled by root" {
	local program=$'import ctypes, os\nctypes.CDLL(None).prctl(4, 0)\nos.wait() if os.fork() else sum(range(10**7))'
	ctl run --format json --report-to report.json -- /usr/bin/python3 -c "$program"
	warns denied-samples "Root can profile it"
	hotasmctl run --format json --report-to root.json -- setpriv --reuid "$ALICE" /usr/bin/python3 -c "$program"
	expect 'total > 0 and warning("denied-samples") == ""' root.json
}

@test "short threads and their periods: a higher frequency, a fixed period, or the bpf backend" {
	sample() {
		ctl run --format json --report-to report.json "$@" >/dev/null
	}
	local program='
import threading, time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
for _ in range(150):
    threading.Thread(target=spin, args=[0.0006]).start()
    while threading.active_count() > 1: time.sleep(0.001)
    spin(0.001)'
	sample --event cpu-clock -- /usr/bin/python3 -c "$program"
	warns unsampled-time "Raise --frequency"
	sample --event cpu-clock --frequency 10000 -- /usr/bin/python3 -c "$program"
	is_gone unsampled-time
	sample --event cpu-clock --period 1000000 -- /usr/bin/python3 -c "$program"
	warns unsampled-time "Shorten --period"
	sample --event cpu-clock --period 100000 -- /usr/bin/python3 -c "$program"
	is_gone unsampled-time
	sample --backend perf --event page-faults -- ls
	warns varying-period "Use --backend bpf, or a small --period"
	sample --backend perf --event page-faults --period 1 -- ls
	is_gone varying-period
	sample --backend bpf --event page-faults -- /usr/bin/python3 -c 'b"x" * 10**7'
	is_gone varying-period
}

@test "time in the kernel is sampled by a daemon that runs as root" {
	without_service run --event cpu-clock --format json --report-to report.json -- "$WORK/split" 0.05
	warns user-only "Start hotasmd as root"
	ctl run --event cpu-clock --format json --report-to report.json -- "$WORK/split" 0.05
	is_gone user-only
}

@test "a library outside its process's root: readable for everyone, with the root daemon" {
	mkdir jail
	build libjail.so gcc jail.c -shared -fPIC
	build libsplit.so gcc split.c -shared -fPIC
	gcc -o program "$DIR/libsplit.so"
	launch unshare --map-root-user env LD_PRELOAD="$DIR/libjail.so" ./program
	local advice="libsplit.so, which lies outside.*Let everyone read it, and use the root daemon"
	chmod 711 libsplit.so
	profile 20
	warns no-symbols "$advice"
	chmod 755 libsplit.so
	# Landlock is what keeps a private daemon inside the root. System call 444 gives its version.
	if python3 -c 'import ctypes; exit(ctypes.CDLL(None).syscall(444, None, 0, 1) < 1)'; then
		without_service start --pid "$PID" --duration 1s --format json --report-to private.json
		expect "warning(\"no-symbols\") | test(\"$advice\")" private.json
	fi
	profile 50
	expect 'method("seventy") > 0 and (warning("no-symbols") | test("libsplit") | not)'
}

@test "source files that cannot be found or shown: their directory, --source-root, or UTF-8" {
	mkdir built
	cp "$SOURCE"/tests/workloads/{mix.c,workload.h} built
	env -C built gcc -O2 -D_GNU_SOURCE -g -fdebug-prefix-map="$DIR/built=." -o mix mix.c
	launch built/mix
	profile 100 --frequency 9999
	kill -KILL "$PID"
	shows_source() {
		says "| $(sed -n '6s/^\s*//p' "$SOURCE/tests/workloads/mix.c")"
		[[ $output != *"source files"* && $output != *UTF-8* ]]
	}
	mkdir elsewhere
	run -0 as "$ALICE" env -C elsewhere hotasmctl report --source
	says "Run this where it was built, or give that directory as --source-root"
	run -0 as "$ALICE" env -C built hotasmctl report --source
	shows_source
	run -0 ctl report --source --source-root built
	shows_source
	iconv -t UTF-16 "$SOURCE/tests/workloads/mix.c" >built/mix.c
	run -0 ctl report --source --source-root built
	says "Save it as UTF-8"
	cp "$SOURCE/tests/workloads/mix.c" built
	run -0 ctl report --source --source-root built
	shows_source
}

@test "profiles of different events are recorded again with the same one" {
	launch "$WORK/split"
	profile 5 --event cpu-clock
	profile 5 --event task-clock
	run -1 ctl diff 1 2
	says "Record both with the same --event"
	profile 5 --event cpu-clock
	run -0 ctl diff 1 3
	[[ $output != *"Record both"* ]]
}

@test "a symbol file that is refused: the unstripped one, of the profiled build, with a build id" {
	# profile_stripped FLAGS...
	profile_stripped() {
		build full gcc mix.c -g "$@"
		strip -o stripped full
		launch ./stripped
		profile 20
		kill -KILL "$PID"
	}
	profile_stripped -Wl,--build-id=none
	run -0 ctl report --symbols full
	says "Link with -Wl,--build-id"
	profile_stripped -Wl,--build-id
	run -0 ctl report --symbols stripped --symbols hotasmd.conf --symbols "$WORK/split"
	says "it is stripped. Give the unstripped program"
	says "or is damaged. Give the unstripped program"
	says "Give the file of the build that was profiled"
	run -0 ctl report --symbols full
	says "(mix.c:"
	[[ $output != *"is not used"* ]]
	cp full twin
	dwz -m shared -M /nowhere/shared full twin
	run -0 ctl report --symbols full
	says "Add that with --symbols"
	run -0 ctl report --symbols full --symbols shared
	[[ $output == *"(mix.c:"* && $output != *"dwz file"* ]]
}
