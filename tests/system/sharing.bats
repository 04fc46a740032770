# pprof, diff, top, and manners in a terminal.
# bats file_tags=any-backend

load helpers

terminal() {
	as "$ALICE" tmux -S tmux "$@" 3>&-
}

# open_terminal COMMAND: a shell that stays after it, and then records its status and the terminal's modes.
open_terminal() {
	LANG=C.UTF-8 terminal -u new-session -d -x 110 -y 24 "trap : INT; stty -g >modes; $1; echo \$? >status; stty -g >modes-after; exec sleep 100"
}

screen_has() {
	terminal capture-pane -ep | grep -qE -- "$1"
}

sees() {
	wait_for "\"$1\" on the screen" screen_has "$1" && return
	terminal capture-pane -p
	return 1
}

no_trials() {
	hotasmctl list --all --format json | jq -e '.trials == []'
}

@test "hostile names of methods, threads and files stay text in every format and in top" {
	local program=$'<img src=x>\e[2J\n;\xff' format
	cp "$WORK/jit" "$program"
	JIT_THREAD=$'</script><img\e\n' JIT_NAME=$'</script><img src=x>;\e]0;x\a`|\xff' launch "./$program"
	open_terminal "hotasmctl top --pid $PID"
	sees '</script><img src=x>;\\x1b]0;x\\x07`\|\\xff'
	begin --stacks
	await_samples 300
	ctl stop "$TRIAL" -o saved.hotasm
	kill -KILL "$PID"
	for format in text json collapsed html; do
		ctl report saved.hotasm --format "$format" >output
		iconv -f UTF-8 -t UTF-8 output >/dev/null
		run -1 grep -P '[\x00-\x08\x0b-\x1f]' output
	done
	ctl report saved.hotasm --format collapsed | grep -qF ';</script><img src=x>\x3b\x1b]0\x3bx'
	ctl report saved.hotasm --format pprof | zcat | grep -qaF '<img src=x>\x1b[2J\x0a;\xff'
	ctl diff saved.hotasm saved.hotasm --format markdown | grep -qF '| `</script><img src=x>;\x1b]0;x\x07\x60\x7c\xff` |'
}

# bats test_tags=core
@test "go tool pprof shows the report's totals, with lines, threads and build ids" {
	launch "$WORK/split"
	profile 1000 --stacks --event cpu-clock,page-faults
	ctl report --format pprof --report-to profile.pb.gz
	pprof() {
		GOCACHE=$WORK/go-cache go tool pprof "$@" profile.pb.gz
	}
	run -0 pprof -top -unit ns -noinlines
	says "File: split"
	says "of $(query '.events[0].count')ns total"
	grep -qE "^ *$(query '.methods[0].weight[0]')ns .* seventy$" <<<"$output"
	run -0 pprof -raw
	says "cpu-clock/nanoseconds[dflt] page-faults/count"
	says "split.c:5"
	says "thread:[split]"
	says "$(readelf -n "$WORK/split" | awk '/Build ID/ { print $3 }')"
}

@test "pprof gets the path and the build id of a program that was never sampled" {
	launch "$WORK/split"
	kill -STOP "$PID"
	wait_for "it to stop" grep -q '^State:.*stopped' "/proc/$PID/status"
	ctl start --pid "$PID" --duration 50ms --format pprof --report-to profile.pb.gz
	ctl report --format json | jq -e '.events[0].samples == 0'
	zcat profile.pb.gz | grep -aF "$WORK/split" | grep -qaF "$(readelf -n "$WORK/split" | awk '/Build ID/ { print $3 }')"
}

@test "diff flags nothing between two runs, and puts a function that became 30% slower first" {
	ctl run --frequency 4999 -o a --report-to /dev/null -- "$WORK/split" 2
	ctl run --frequency 4999 -o b --report-to /dev/null -- "$WORK/split" 2
	build other gcc split.c -g -no-pie
	ctl run --frequency 4999 -o slow --report-to /dev/null -- ./other 2 30
	ctl diff a b --format json --fail-above 3 | jq -e 'all(.methods[], .lines[]; .noise)'
	ctl diff a slow --format json | jq -e '.methods[0] | .method == "thirty" and (.noise | not) and .cpu_ns[1] > .cpu_ns[0]'
	run -3 ctl diff a slow --fail-above 3%
	grep -qE 'more +thirty \(split.c:6\)' <<<"$output"
	ctl diff a 3 --format markdown | grep -qE '^\| `thirty` \| [0-9.]+ m?s \| [0-9.]+ m?s \| \+.* \| more \|$'
}

@test "top opens instructions, survives a resize and the target's exit, and restores the terminal" {
	launch "$WORK/split"
	open_terminal "hotasmctl top --pid $PID"
	sees 'split +seventy'
	terminal send-keys Down Enter
	sees 'split, thirty'
	sees '↗.*imul'
	terminal send-keys Escape
	terminal resize-window -x 20 -y 2
	terminal resize-window -x 90 -y 12
	sees 'split +seventy'
	kill -KILL "$PID"
	sees 'the target has exited'
	terminal send-keys q
	wait_for "top to exit" test -s modes-after
	[[ $(<status) == 0 && $(terminal display-message -p '#{alternate_on}') == 0 ]]
	cmp modes modes-after
	no_trials
}

@test "top fetches no sample twice, and shows those of several fetches together" {
	cp "$SOURCE"/tests/system/{watch_fetches,fetch_since}.py .
	launch /usr/bin/python3 watch_fetches.py watched
	local watcher=$PID file sum=0 most=0
	launch "$WORK/split"
	open_terminal "hotasmctl top --pid $PID --socket watched"
	wait_for "three fetches" test -e fetched.3.hotasm
	kill -KILL "$PID"
	sees 'the target has exited'
	for file in fetched.*.hotasm; do
		hotasmctl report "$file" --format json >report.json
		sum=$((sum + $(query total)))
		most=$(query "[total, $most] | max")
	done
	((sum == $(tail -n 1 "out.$watcher")))
	[[ $(terminal capture-pane -p) =~ :\ ([0-9]+)\ [a-z-]+\ samples\ in\ the\ last\ ([0-9]+)\. ]]
	# A slow machine may have filled the window of 5 s.
	((BASH_REMATCH[1] == sum && sum > most || BASH_REMATCH[1] <= sum && BASH_REMATCH[2] >= 4))
	[[ $(terminal capture-pane -p | grep -cE 'split +seventy') == 1 ]]
}

@test "top shows the trial's warnings" {
	objcopy --strip-all "$WORK/split" stripped
	launch ./stripped
	open_terminal "hotasmctl top --pid $PID"
	sees 'WARNING: [0-9.]+% of the samples are in parts of'
	sees 'stripping\.'
}

@test "top leaves no trial when it is killed, and refuses a pipe" {
	launch "$WORK/split"
	open_terminal "hotasmctl top --pid $PID"
	sees seventy
	kill -KILL "$(pgrep -P "$(terminal display-message -p '#{pane_pid}')")"
	wait_for "the trial to go" no_trials
	run -1 ctl top --pid "$PID"
	says "needs a terminal"
}

@test "a terminal gets progress, colours and a pager, and a pipe gets none" {
	launch "$WORK/split"
	open_terminal "hotasmctl start --pid $PID --report"
	sees 'trial 1: [0-9]{3,} samples'
	terminal send-keys C-c
	sees $'\e\\[31m.*%'
	sees $'^(\e\\[[0-9;]*m)*:'
	[[ ! -e status ]]
	terminal send-keys q
	wait_for "the pager to exit" test -s status
	PAGER=false run -0 ctl start --pid "$PID" --duration 300ms --report
	[[ $output == Trial* && $output != *$'\e'* ]]
}

@test "every command has help with examples, and bash and zsh complete commands, pids and trials" {
	local command
	for command in $(hotasmctl __complete ""); do
		hotasmctl "$command" --help | grep -A 1 '^Examples:' | grep -q "hotasmctl $command"
	done
	launch "$WORK/split"
	begin --name baseline
	open_terminal "bash --norc"
	terminal send-keys ". $HOTASM_PREFIX/share/bash-completion/completions/hotasmctl" Enter "hotasmctl rep" Tab "bas" Tab "--syn" Tab "i" Tab
	sees "hotasmctl report baseline --syntax intel"
	terminal send-keys C-u "zsh -f" Enter
	sees '% *$'
	terminal send-keys "fpath+=($HOTASM_PREFIX/share/zsh/site-functions); autoload compinit; compinit -u; echo loaded-\$?" Enter
	sees loaded-0
	terminal send-keys "hotasmctl statu" Tab "bas" Tab
	sees "hotasmctl status baseline"
	ctl __complete top --pid "" | grep -qx "$PID"
}
