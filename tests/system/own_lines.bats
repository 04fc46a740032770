#!/usr/bin/env bats
# bats file_tags=any-backend
# --show source and the JSON's own_lines, on real programs. tests/unit/own_code_test.c has the search for files.

load helpers

# line_of FILE TEXT
line_of() {
	grep -n "$2" "$1" | cut -d: -f1
}

# The tolerance is five standard deviations of a share of 25% in 2,000 samples.
splits_three_to_one() {
	launch "$1"
	profile 2000 --frequency 4999 --stacks
	kill -KILL "$PID"
	local heavy light caller
	heavy=$(line_of "$2" 'three quarters') light=$(line_of "$2" 'one quarter') caller=$(line_of "$2" 'the caller')
	expect "percent(.own_lines[] | select(.line == $heavy)) | near(75; 5)"
	expect "percent(.own_lines[] | select(.line == $light)) | near(25; 5)"
	expect "percent(.own_lines[] | select(.line == $caller)) < 2"
	expect "percent(.own_lines[] | select(.line == $caller).total) > 95"
	expect "all(.own_lines[]; .file | endswith(\"$2\"))"
	# Without own lines, the same time is in the library's files.
	expect "percent(.lines[] | select(.file | endswith(\"$2\"))) < 10"
	run -0 ctl report --show source
	grep -E "^ +[78][0-9]\.[0-9]+% +[78][0-9]\.[0-9]+% +$heavy  +.*// three quarters$" <<<"$output"
}

@test "own lines get 75% and 25% of the time in inlined C++ containers, also from a copy of the source" {
	cp "$SOURCE/tests/workloads/own_lines.cc" .
	g++ -O2 -g -o program own_lines.cc
	splits_three_to_one ./program own_lines.cc
	[[ $output != *WARNING:*own_lines.cc* ]]

	run -0 ctl report --show source --method main --counts raw
	says "// the caller"
	run -0 as "$ALICE" env -C / hotasmctl report --format json
	jq -e '.own_lines | length > 0 and all(.[]; .file | endswith("own_lines.cc"))' <<<"$output"

	mkdir -p empty copy/src
	mv own_lines.cc copy/src
	run -0 ctl report --show source --source-root empty
	says "No sample is in a line of your own code"
	says "$DIR/own_lines.cc"
	run -0 ctl report --show source --source-root copy
	says "$DIR/copy/src/own_lines.cc"
	says "// three quarters"
}

@test "own lines get 75% and 25% of the time in inlined Rust containers" {
	mkdir src
	cp "$SOURCE/tests/workloads/own_lines.rs" src/main.rs
	# These have the last names of files of Rust's library, and the names of their functions.
	echo 'fn fold() {} fn sum() {} fn add() {} fn next() {}' | tee src/{mod,macros,iterator,accum,arith}.rs
	HOME=~root rustc -O -g -o program src/main.rs
	splits_three_to_one ./program src/main.rs
}

@test "--show source says what to record when a profile has no lines or no stacks" {
	cp "$SOURCE/tests/profiles/format-1.hotasm" old.hotasm
	run -0 ctl report old.hotasm --show source
	says "No sample is in a line of your own code"
	says "--source-root"
	build bare g++ own_lines.cc -s
	launch ./bare
	profile 20 --frequency 4999
	run -0 ctl report --show source
	says "Build your program with -g"
	says "--stacks"
}
