# Registers and stack slots that are named after their variables.
# bats file_tags=any-backend

load helpers

@test "variables are where gdb finds them, for gcc and clang" {
	build gcc g++ variables.cc -gdwarf-4 -gsplit-dwarf
	build clang clang++ variables.cc -gdwarf-5
	local program
	for program in gcc clang; do
		launch "./$program"
		begin --frequency 9999
		await_samples 1000
		finish --hot-threshold 0
		kill -KILL "$PID"
		query 'listing("hot")[] | select(.comment) | [.file_address, .comment] | @tsv' >notes.tsv
		grep -q '=sum' notes.tsv
		grep -qF ')=grid[1][2]' notes.tsv
		FUNCTION=hot LEAST=5 run gdb -nx -q -batch -x "$SOURCE/tests/system/variables_oracle.py" "./$program"
		says "gdb agrees"
	done
}
