#!/usr/bin/env bats
# What push sends, as others' programs decode it: the OpenTelemetry Collector, and for Pyroscope's protocol, pprof.
# bats file_tags=any-backend

load helpers

# The Collector writes a line of JSON for each request. This makes a row of each sample, with its indexes looked up.
ROWS='.dictionary as $tables
	| def text: $tables.stringTable[. // 0];
	  def value: .stringValue // (.intValue // empty | tonumber) // (.stringValueStrindex | text);
	  def pairs: map({key: (.key // (.keyStrindex | text)), value: .value | value}) | from_entries;
	  def attributes: [$tables.attributeTable[.attributeIndices[]?]] | pairs;
	.resourceProfiles[] | (.resource.attributes | pairs) as $resource
	| .scopeProfiles[].profiles[] | . as $profile | .samples[]
	| $resource + attributes + {
		id: $profile.profileId, count: .values[0] | tonumber, period: $profile.period | tonumber,
		start: $profile.timeUnixNano | tonumber, duration: $profile.durationNano | tonumber,
		type: [$profile.sampleType, $profile.periodType | .typeStrindex, .unitStrindex | text] | join(":"),
		stack: [$tables.locationTable[$tables.stackTable[.stackIndex].locationIndices[]]
			| attributes + ($tables.mappingTable[.mappingIndex] | attributes + {file: .filenameStrindex | text}) + {
				lines: [.lines[] | (.line // 0) as $line | $tables.functionTable[.functionIndex]
					| "\(.nameStrindex | text) \(.filenameStrindex | text | sub(".*/"; "")):\($line)"]}]}'

start_collector() {
	[[ -n ${HOTASM_COLLECTOR-}${CI-} ]] || skip "set HOTASM_COLLECTOR to what tests/collector/build makes"
	wait_for "the Collector to be built" test -x "$HOTASM_COLLECTOR"
	PORT=${PORT:-$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')}
	cat >collector.yaml <<-END
		receivers: {otlp: {protocols: {http: {endpoint: "127.0.0.1:$PORT"}}}}
		exporters: {file: {path: "$DIR/received.json", append: true, flush_interval: 50ms}}
		service: {pipelines: {profiles: {receivers: [otlp], exporters: [file]}}}
	END
	background "$BOB" "$HOTASM_COLLECTOR" --config collector.yaml --feature-gates service.profilesSupport
	COLLECTOR=$PID
	wait_for "the Collector" curl -s --noproxy '*' "http://127.0.0.1:$PORT" || {
		cat "out.$COLLECTOR"
		return 1
	}
}

stop_collector() {
	kill -TERM "$COLLECTOR"
	wait "$COLLECTOR"
}

# start_push FLAGS...: of $PID, to $PORT and the path in $BASE.
start_push() {
	TARGET=$PID
	background "$ALICE" hotasmctl push --to "http://127.0.0.1:$PORT${BASE-}" --pid "$TARGET" --backend "$BACKEND" \
		--every 200ms --frequency 500 "$@"
	PUSH=$PID
}

# Sets TAKEN to the number of samples that the daemon counted.
stop_push() {
	kill -TERM "$PUSH"
	wait "$PUSH" || echo "push ended with status $?" >>"out.$PUSH"
	cat "out.$PUSH"
	[[ $(tail -n 1 "out.$PUSH") =~ took\ ([0-9]+)\ samples.*dropped\ 0\.$ ]]
	TAKEN=${BASH_REMATCH[1]}
}

received_samples() {
	grep -oE '"values":\["[0-9]+' received.json | awk -F '"' '{ sum += $4 } END { print sum + 0 }'
}

has_received() {
	(($(received_samples) >= $1))
}

# rows CONDITION: on the array of all rows that the Collector has written.
rows() {
	[[ -s rows.json ]] || jq -c "$ROWS" received.json >rows.json
	jq -es "def total: map(.count) | add; def share(f): (map(select(f)) | total) / total; $1" rows.json || {
		echo "not true: $1"
		head -n 5 rows.json
		return 1
	}
}

line_of() {
	grep -nF "$2" "$SOURCE/tests/workloads/$1" | cut -d : -f 1
}

@test "the Collector gets a C program's names, lines and build id, and each sample once across its restart" {
	start_collector
	began=$(date +%s%N)
	launch "$WORK/split"
	start_push --service 'my shop' --label region=nörth
	wait_for "100 samples" has_received 100
	stop_collector
	before=$(received_samples)
	wait_for "push to miss the Collector" grep -q 'cannot send to' "out.$PUSH"
	start_collector
	wait_for "push to find it again" grep -q 'takes requests again' "out.$PUSH"
	wait_for "200 more samples" has_received $((before + 200))
	stop_push
	stop_collector

	rows "total == $TAKEN"
	rows 'all(.type == "samples:count:cpu:nanoseconds" and .period == 2000000)'
	rows "all(.[\"service.name\"] == \"my shop\" and .region == \"nörth\" and .[\"host.name\"] == \"$(uname -n)\")"
	rows "all(.[\"process.pid\"] == $TARGET and .[\"thread.id\"] == $TARGET and .[\"thread.name\"] == \"split\")"
	rows "share(.stack[0].lines == [\"seventy split.c:$(line_of split.c 'SPINNER(seventy)')\"] and
		.stack[1].lines == [\"main split.c:$(line_of split.c 'seventy(700')\"]) > 0.5"
	rows "[.[].stack[] | select(.file == \"$WORK/split\") | [.[\"profile.frame.type\", \"process.executable.build_id.gnu\"]]]
		| unique == [[\"native\", \"$(readelf -n "$WORK/split" | awk '/Build ID/ { print $3 }')\"]]"
	# The intervals follow each other, in the time of this test. jq's numbers are good to a microsecond here.
	rows "unique_by(.id) | sort_by(.start) | .[0].start > $began and .[-1].start < $(date +%s%N) and
		all(range(1; length) as \$i | .[\$i].start - .[\$i - 1].start - .[\$i - 1].duration; . > -1000)"
}

@test "the Collector gets a JVM's methods, lines and inlined frames, above its native frames" {
	start_collector
	JDK=${HOTASM_JDKS%%:*}
	launch_java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints demo.Sum
	start_push
	wait_for "200 samples" has_received 200
	stop_push
	stop_collector

	rows "total == $TAKEN and all(.[\"service.name\"] == \"java\")"
	rows 'share(.stack[0]["profile.frame.type"] == "jvm" and any(.stack[].lines[]; test("^demo.Sum::main Sum.java:[1-9]"))) > 0.3'
	rows "any(.[].stack[0].lines[:2]; map(sub(\"\\\\(.*\\\\)\"; \"\")) ==
		[\"demo.Sum::weight Sum.java:$(line_of java/demo/Sum.java 'the inlined line')\",
		 \"demo.Sum::total Sum.java:$(line_of java/demo/Sum.java 'the calling line')\"])"
	rows '[.[].stack[] | select(.file | endswith("/libjvm.so"))["profile.frame.type"]] | unique == ["native"]'
}

@test "pprof reads what goes to Pyroscope, and the requests keep to Pyroscope's rules" {
	launch_as 0 python3 "$SOURCE/tests/system/push_store.py"
	read -r _ PORT <"out.$PID"
	cp "$WORK/split" $'sp\xfft {12}'
	launch $'./sp\xfft {12}'
	BASE=/pyroscope/200 start_push --protocol pyroscope --label 'region=nörth &c' --event cpu-clock,major-faults
	wait_for "3 requests" awk 'END { exit NR < 3 }' pyroscope.requests
	stop_push

	jq -se 'all(.headers["content-encoding"] == null and (.target | test("^/ingest\\?format=pprof&spyName=hotasm&" +
		"from=\\d{10}&until=\\d{10}&name=sp_xfft__12_%7Bregion%3Dn%C3%B6rth%20%26c%2Chostname%3D[\\w.-]+%7D$")))' \
		pyroscope.requests
	GOCACHE=$WORK/go-cache go tool pprof -raw pyroscope.*.gz >raw
	iconv -f UTF-8 raw >/dev/null
	grep -x 'cpu/nanoseconds\[dflt\] major_faults/count' raw
	grep -F 'process:[sp\xfft {12}] thread_pool:[sp\xfft {*}]' raw
	grep -E " seventy .*/split.c:$(line_of split.c 'SPINNER(seventy)')\b" raw
	# A row is "CPU-TIME FAULTS: LOCATIONS". The program's loop has no major faults.
	(($(awk '/^ *[0-9]+ +[0-9]+: / { ns += $1 } END { print ns / 2000000 }' raw) == TAKEN))
}
