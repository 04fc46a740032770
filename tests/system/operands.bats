# What an instruction's comment says about the address that it refers to.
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
		expect 'listing("work") | any((.text | test("^call +\\*")) and .comment == "own_function@got")'
		expect 'listing("work") | any(.comment == "getpid@got" or .comment == "real@got")'
		expect "listing(\"work\") | any(.comment == \"got+0x$constant\")"
		expect 'listing("work") | map(select(.text | test("^movabs")) | .comment // "") == [""]'
		kill -KILL "$PID"
	done
}
