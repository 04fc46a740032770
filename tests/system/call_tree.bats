# --show tree, on a real program and beside perf.
# bats file_tags=any-backend

load helpers

# total_in FILE METHOD: the sum of the first column in the method's rows.
total_in() {
	awk -v name="$2" '{ for (i = 2; i <= NF; i++) if ($i == name) sum += $1 } END { print sum + 0 }' "$1"
}

@test "the call tree folds recursion, and its totals are those of perf report --children" {
	build recursion gcc recursion.c -g -fno-optimize-sibling-calls
	launch ./recursion
	profile 2000 --stacks --frequency 2999
	ctl report --show tree --hot-threshold 1% | tee tree
	[[ $(grep -cE ' (even|descend)  \[recursive\]$' tree) == 2 && $(grep -cE ' (even|odd|descend)\b' tree) == 3 ]]

	perf record -q -N -B --no-bpf-event -e cpu-clock -F 2999 --call-graph dwarf,2048 --max-size 5M -o perf.data \
		-p "$PID" || [[ -s perf.data ]]
	perf report -i perf.data --children --no-inline -g none --sort symbol --stdio -q >children
	samples=$(perf script -i perf.data -G -F tid | wc -l)
	((samples >= 1000))
	for method in main even odd descend leaf; do
		ours=$(total_in tree $method) theirs=$(total_in children $method)
		echo "$method: $ours and $theirs"
		# Five standard errors of the difference, and a point for the rows that were pruned.
		expect "$ours > 10 and ($ours - $theirs | fabs) < 1 + 250 * (1 / total + 1 / $samples | sqrt)"
	done

	run -0 ctl report --show tree --method count_up
	says "[Callers of count_up]"
	says "count_up  [inlined]"
	says "descend  [recursive]"
	[[ $output != *"matches --method"* ]]
}

@test "a profile without stacks says what the call tree needs" {
	launch "$WORK/split"
	profile 20
	run -0 ctl report --show tree
	says "Record with --stacks"
}
