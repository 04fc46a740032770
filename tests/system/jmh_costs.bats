# What -prof hotasm says of each operation, of forks that differ, and of two result folders. The benchmarks of demo.Costs
# watch a clock, so their costs are known under any load.
# bats file_tags=any-backend

load helpers

# JMH's lock file may be another user's. These JVMs are short, and start sooner without C2.
export JAVA_TOOL_OPTIONS='-Djmh.ignoreLock=true -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1'
WORKERS='events=cpu-clock;thread=*worker*'

jmh() {
	ctl jmh "$WORK/benchmarks.jar" "$@"
}

holds() {
	jq -en "$1" >/dev/null || {
		echo "not true: $1"
		return 1
	}
}

# Prints a line for each "Per Operation" table in $output: the sum of its rows, its total and its score.
per_operation() {
	awk '/^\.+\[Per Operation/ { sum = 0; inside = 1 }
		!inside || $2 != "ns/op" { next }
		/<total of/ { total = $1; next }
		/<the score/ { printf "%.3f %s %s\n", sum, total, $1; inside = 0; next }
		{ sum += $1 }' <<<"$output"
}

@test "in every mode, with threads, batches and operations per invocation, the rows add up to an operation's time" {
	# A batch of two invocations of ten operations is 2 ms for what JMH then calls an operation.
	run -0 jmh Costs.cpu -bm all -t 2 -bs 2 -i 8 -r 20ms -w 20ms -prof "hotasm:$WORKERS;frequency=2000"
	per_operation | tee tables.txt
	[[ $(wc -l <tables.txt) == 4 ]]
	while read -r sum total score; do
		holds "$sum - $total | fabs < 1"
		# The score is wall time, which load adds to. So does a hypervisor to the samples, but no more.
		holds "$sum > 0.85 * 2e6 and $sum < 1.15 * ([$score, 2e6] | max) and $score > 0.5 * 2e6"
	done <tables.txt
}

@test "the workers' wall time adds up to the score, within its error" {
	run -0 jmh Costs.cpu -i 4 -r 300ms -rf json -prof 'hotasm:events=wall;thread=*worker*'
	read -r sum _ < <(per_operation)
	# The score is in microseconds. Its error leaves out the pauses between iterations, which the rows include.
	jq -e ".[0].primaryMetric | ($sum / 1000 - .score | fabs) < .scoreError + 0.1 * .score" jmh-result.json
}

@test "forks with two steady states are told apart and diffed, and those that noise explains are not" {
	run -0 jmh Costs.twoStates -f 2 -prof "hotasm:$WORKERS"
	says "The forks differ by more than their noise: fork 2 takes"
	says "before is fork 1, the fastest, and after is fork 2"
	sed '1,/^The forks differ/d; /^# Run complete/,$d' <<<"$output" >diff.txt
	grep -qE ' ms +more +demo.Costs::slowPath$' diff.txt
	grep -qE ' (ms|µs) +less +demo.Costs::usualPath$' diff.txt

	run -0 jmh Costs.noisy -f 2 -wi 0 -r 10ms
	says "....[Forks]"
	[[ $output != *"The forks differ"* ]]
}

@test "two result folders are compared benchmark by benchmark, for each operation, with no flag" {
	run -0 jmh Costs.cpu -f 2 -i 2 -prof "hotasm:$WORKERS;count=task-clock;count=page-faults;savePerfBin=true;savePerfBinTo=old"
	grep -qE '^Costs.cpu:task-clock +avgt +2 +[0-9]{6,}\.[0-9]+ +ns/op$' <<<"$output"
	grep -qE '^Costs.cpu:page-faults +avgt +2 .* #/op$' <<<"$output"
	jmh Costs.cpu -f 2 -i 2 -jvmArgsAppend -Dscale=4 -prof "hotasm:$WORKERS;savePerfBin=true;savePerfBinTo=new"
	run -0 ctl report old/demo.Costs.cpu-AverageTime-fork1.hotasm --counts norm
	says "Counts are per operation"

	ctl diff old new --thread '*worker*' --format json >report.json
	jq -e '.cost | .unit == "ns/op" and .before > 0.8e6 and .ratio > 2 and .ratio < 8 and .low != null' report.json

	mkdir a b
	for name in size-1 size-2 gone; do
		cp old/*-fork1.hotasm "a/demo.X-$name-fork1.hotasm"
	done
	cp old/*-fork1.hotasm b/demo.X-size-1-fork1.hotasm
	cp new/*-fork1.hotasm b/demo.X-size-2-fork1.hotasm
	run -3 --separate-stderr ctl diff a b/ --fail-slower 10 --format json
	jq -e '[.benchmarks[] | [.benchmark, .fails_gate]] == [["demo.X-size-1", false], ["demo.X-size-2", true]] and
		.only_before == ["demo.X-gone"] and .only_after == []' <<<"$output"
	run -3 ctl diff --before a/* --after b/* --fail-slower 10
	grep -qE '^ +[0-9.]+ (ms|µs) +[0-9.]+ ms +[2-7]\.[0-9]+ +- +FAILS THE GATE +demo.X-size-2$' <<<"$output"
	grep -qE ' only before +demo.X-gone$' <<<"$output"
	says "# Benchmark: demo.X-size-2"

	# In a comment that cannot hold all, the failure still comes first.
	for size in {10..150}; do
		for side in a b; do
			cp a/demo.X-size-1-fork1.hotasm "$side/demo.A-size-$size-fork1.hotasm"
		done
	done
	run -3 --separate-stderr ctl diff a b --fail-slower 10 --format markdown
	[[ ${lines[2]} == "| \`demo.X-size-2\` |"* && $output == *"Left out to fit a comment: 0 rows"* ]]
	(($(wc -c <<<"$output") < 65536))

	run -2 ctl diff a b --report-to page.html
	says "a page shows one benchmark"
	says "--before OLD/demo.A-size-10-fork*.hotasm"
	[[ ! -e page.html ]]
	mkdir one
	cp b/demo.X-size-2-fork*.hotasm one
	run -3 ctl diff a one --fail-slower 10 --report-to page.html
	says "demo.X-gone is left out"
	grep -q 'import "diff.js"' page.html

	run -1 ctl diff old a
	says "no benchmark is on both sides"
	cp old/*-fork1.hotasm other.hotasm
	run -1 ctl diff a other.hotasm
	says "after has no profile named"
	run -2 ctl diff a b --operations 5
	says "cannot be right for 143 benchmarks"
}

@test "folders of the released plugin, which saved no operations, are compared by shares, and cannot pass a gate" {
	mkdir old new
	cp "$SOURCE/tests/profiles/format-1.hotasm" old/demo.X-Throughput-fork1.hotasm
	cp "$SOURCE/tests/profiles/format-1.hotasm" new/demo.X-Throughput-fork1.hotasm
	ctl diff old new --format json | jq -e '.benchmarks[0] | .cost.ratio == null and (.methods | length > 0)'
	run -2 ctl diff old new --fail-slower 5
	says "No cost is known"
}
