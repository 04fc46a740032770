# What an instruction's comment says about the data that it uses and the function that it calls.
# bats file_tags=any-backend

load helpers

@test "GOT slots have names and constants have addresses, in every linker's layout" {
	local flags constant
	for flags in -fuse-ld={bfd,gold,lld,mold} -Wl,-z,pack-relative-relocs -no-pie -static; do
		build got gcc got.c -Wa,-mrelax-relocations=no -Wl,--no-relax "$flags"
		constant=$(objdump -d --disassemble=work got | sed -nE 's/.*sd .*# ([0-9a-f]+) <[^r].*/\1/p')
		launch ./got
		begin --frequency 9999
		await_samples 200
		finish --method work
		expect 'listing("work") | any((.text | test("^call +\\*")) and (.comment | startswith("own_function@got")))'
		expect 'listing("work") | any(.comment == "getpid@got" or .comment == "real@got")'
		expect "listing(\"work\") | any(.comment == \"got+0x$constant = 0.999\")"
		expect 'listing("work") | map(select(.text | test("^movabs")) | .comment // "") == [""]'
		kill -KILL "$PID"
	done
}

# comments FUNCTION: its comments, one a line, from the report of all functions.
comments() {
	query "listing(\"$1\")[].comment"
}

# shows FUNCTION PATTERN
shows() {
	comments "$1" | grep -qE -- "$2" || {
		printf 'no "%s" in %s:\n%s\n' "$2" "$1" "$(comments "$1")"
		return 1
	}
}

# arrays FUNCTION: the names of the arrays that it is said to index.
arrays() {
	comments "$1" | sed -nE 's/^([a-z_]+)\[\].*/\1/p' | sort -u | xargs
}

has_sampled_all() {
	ctl report "$TRIAL" --format json --method '*' >report.json
	expect '["look_up", "choose", "scale_floats", "scale_doubles", "add_integers", "count_in_thread", "pass_text"] - [.regions[].method] == []'
}

@test "arrays and thread-local variables have names, and constants have values, from gcc and clang, PIE or not" {
	local compiler
	for compiler in gcc 'gcc -O3 -fno-ipa-cp -fno-pie -no-pie' clang 'clang -fno-pie -no-pie'; do
		# shellcheck disable=SC2086 # a compiler and its flags
		set -- $compiler
		build operands "$1" operands.c "${@:2}"
		launch ./operands
		begin --frequency 9999
		await_samples 600
		wait_for "samples in each function" has_sampled_all
		kill -KILL "$PID"

		[[ $(arrays look_up) == 'indices table' ]]
		[[ $(arrays look_behind) =~ ^(table)?$ ]]
		[[ $(arrays choose) == indices ]] # its other array is one of two
		[[ $(arrays scale_floats) == floats ]]
		[[ $(arrays add_integers) == after ]]
		[[ $(arrays count_in_thread) == 'indices per_thread_array' ]]
		shows count_in_thread '^per_thread$'
		shows scale_floats '^operands\+0x[0-9a-f]+ = (0\.1|\{0\.1 x 4\})$'
		shows scale_doubles ' = (0\.999|\{0\.999 x 2\})$'
		shows scale_doubles '^secret$'
		shows add_integers ' = \{1, 2, 3, 4\}$'
		shows pass_text '"say \\"hello\\"\\n"$'
		shows pass_text '"a string that is much too long to be sho"\.\.\.$'
		shows pass_text '^secret_text$'
		expect '[.regions[].instructions[].comment] | any(test("1234\\.5|not to be shown")) | not'
	done
}

@test "a call shows the share below it, once under recursion, or without stacks its callee's own share" {
	build calls gcc call_costs.c
	launch ./calls
	begin --frequency 9999 --stacks
	await_samples 2000
	finish --method '*'
	local shares='def shares($name): [listing($name)[].comment | capture("total (?<share>[0-9.]+)% from this call").share | tonumber] | sort;'
	expect "$shares"'shares("twice") | length == 2 and (100 * .[0] / add | near(25; 6))'
	# The kernel's samples may lie below the calls too.
	expect "$shares"'method("burn") as $self | shares("twice") | add | . > $self - 1 and . <= 100'
	expect "$shares"'shares("descend") | length == 2 and all(. > 90 and . <= 100)'

	begin --frequency 9999
	await_samples 500
	finish --method '*'
	expect 'method("burn") as $self | [listing("twice")[].comment | capture("^burn, self (?<share>[0-9.]+)% from all callers$").share | tonumber] | length == 2 and all(near($self; 0.01))'
}

@test "JIT code shows the constants in it and in read-only memory beside it, and none from writable memory" {
	local protection
	build jit gcc jit_constants.c
	for protection in read-only writable; do
		launch ./jit "$protection"
		begin --frequency 9999
		await_samples 200
		finish --method generated
		shows generated '^generated\+0x[0-9a-f]+ = 0\.25$'
		shows generated '^1\.5$'
		[[ $(comments generated | grep -c ' = 0\.75$') == "$([[ $protection == read-only ]] && echo 1 || echo 0)" ]]
		kill -KILL "$PID"
	done
}
