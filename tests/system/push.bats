#!/usr/bin/env bats
# push, against push_store.py. The cases of a test mostly wait, so they run side by side.
# bats file_tags=any-backend

load helpers

# start_store [CERTIFICATE KEY]: sets STORE, and with a certificate TLS_PORT.
start_store() {
	local port
	launch_as 0 python3 "$SOURCE/tests/system/push_store.py" "$@"
	read -r _ port TLS_PORT <"out.$PID"
	STORE=http://127.0.0.1:$port
}

start_target() {
	launch "$WORK/split"
	TARGET=$PID
}

# start_push NAME FLAGS...: its output goes to NAME.log.
start_push() {
	background "$ALICE" hotasmctl push --pid "$TARGET" --backend "$BACKEND" "${@:2}"
	ln -s "out.$PID" "$1.log"
	echo "$PID" >"$1.pid"
}

# against NAME STEPS FLAGS...
against() {
	start_push "$1" --to "$STORE/$1/$2" --every 200ms --frequency 100 "${@:3}"
}

has_requests() {
	(($(wc -l <"$1.requests") >= $2))
}

await_requests() {
	wait_for "$2 requests of $1" has_requests "$@" || { cat "$1.log" && false; }
}

await_log() {
	wait_for "$1 to log \"$2\"" grep -qF -- "$2" "$1.log" || { cat "$1.log" && false; }
}

# collect NAME STATUS: waits for the exit, and sets output, and TAKEN, SENT, REQUESTS, BYTES and DROPPED from the totals.
collect() {
	local status=0
	wait "$(<"$1.pid")" || status=$?
	output=$(<"$1.log")
	echo "$1 exited with $status: $output"
	((status == $2))
	[[ $output =~ took\ ([0-9]+)\ samples\;\ sent\ ([0-9]+)\ in\ ([0-9]+)\ requests\ of\ ([0-9]+)\ bytes\;\ dropped\ ([0-9]+) ]]
	read -r TAKEN SENT REQUESTS BYTES DROPPED <<<"${BASH_REMATCH[*]:1}"
	((TAKEN > 0 && TAKEN == SENT + DROPPED))
}

# end_push NAME STATUS [SIGNAL]
end_push() {
	kill "-${3:-TERM}" "$(<"$1.pid")"
	collect "$1" "$2"
}

# requests NAME FILTER: a jq condition on the array of its requests.
requests() {
	jq -se "def once: map(.digest) | length == (unique | length); $2" "$1.requests" >/dev/null ||
		{ jq -c 'del(.text)' "$1.requests" && false; }
}

# The store has taken each request once, and they are those that push has counted.
agrees_with_store() {
	requests "$1" "map(select(.step | IN(\"200\", \"partial\", \"flood\")))
		| once and length == $REQUESTS and (map(.bytes) | add) == $BYTES"
}

@test "push retries what the protocol says when the store says, and counts what it drops" {
	start_store
	start_target
	against busy seconds,date,502,hangup,200
	against refusing echo,500,redirect,page,partial,flood,200 --header 'Authorization: Bearer hunter22'
	against slow hang,200 --timeout 3s
	against full down --queue 1K
	against hung hang --timeout 1s

	await_log full "the queue is full"
	touch full.up
	await_log full "takes requests again"
	end_push full 0
	says "dropped $DROPPED ($DROPPED from a full queue)"
	agrees_with_store full

	await_requests refusing 7
	end_push refusing 0
	says "dropped $DROPPED ($DROPPED refused); the store rejected 1 profiles."
	says 'HTTP 400, "unknown key ****** ********"'
	says "HTTP 500"
	says "No redirect is followed"
	says "a web page"
	says 'rejected 1 of its profiles: "too \x1b[31mold"'
	[[ ! -e elsewhere.requests ]]
	requests refusing once
	agrees_with_store refusing

	await_log hung "did not confirm"
	end_push hung 1
	((SENT == 0))
	requests hung once

	await_requests slow 6
	end_push slow 0
	says "dropped $DROPPED ($DROPPED unconfirmed)"
	requests slow once
	agrees_with_store slow

	await_requests busy 3
	end_push busy 0
	((DROPPED == 0))
	requests busy '(.[:5] | map(.digest) | unique | length) == 1 and .[1].time - .[0].time >= 2 and .[2].time - .[1].time >= 2'
	agrees_with_store busy
	# The fetching went on meanwhile, or all of that time would be one interval.
	((REQUESTS >= 5))
}

@test "push sends each sample once, even those that are taken while an interval is being cut" {
	start_store
	start_target
	against held 200 --every 100ms --frequency 1000 --backend bpf
	await_log held "is sampling"
	# The sampler makes this call after it has chosen the time of a cut, and before it reads the ring.
	background 0 strace -o delays -e trace='/epoll_p?wait' -e inject='/epoll_p?wait:delay_enter=10ms' \
		-p "$(TRIAL=1 sampler_pid)"
	wait_for "the first delay" grep -q DELAYED delays
	await_requests held 1
	await_requests held $(($(wc -l <held.requests) + 5))
	kill -TERM "$PID"
	wait "$PID" || true
	end_push held 0
	((DROPPED == 0))
}

@test "push verifies the store's certificate, and sends its headers without logging them" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store -days 1 \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out good.pem 2>/dev/null
	openssl req -x509 -key key.pem -subj /CN=other -days 1 -addext subjectAltName=DNS:other.invalid -out other.pem
	start_store other.pem key.pem
	local misnamed=https://127.0.0.1:$TLS_PORT
	start_store good.pem key.pem
	start_target
	printf '\xef\xbb\xbfX-File: from-file\r\nX-Both: from-file\r\n' >headers
	chmod 644 headers ./*.pem
	OTEL_EXPORTER_OTLP_ENDPOINT=https://alice:hunter%2F22@127.0.0.1:$TLS_PORT/good/200/ OTEL_SERVICE_NAME=checkout \
		OTEL_EXPORTER_OTLP_HEADERS='x-list=from%2C list,x-both=from-list' \
		start_push good --ca-file good.pem --header-file headers --header X-Flag:from-flag --label zone=north --every 200ms
	start_push unknown --to "https://127.0.0.1:$TLS_PORT/unknown/200" --every 200ms --timeout 500ms
	start_push misnamed --to "$misnamed/misnamed/200" --ca-file other.pem --every 200ms --timeout 500ms
	OTEL_EXPORTER_OTLP_HEADERS=x-list=from-list against pyroscope 200 --protocol pyroscope --service checkout

	local name
	for name in unknown misnamed; do
		await_log "$name" "--ca-file"
	done
	for name in unknown misnamed; do
		end_push "$name" 1
		says certificate
		[[ $SENT == 0 && ! -e $name.requests ]]
	done

	await_requests good 2
	end_push good 0
	says "at 19 Hz; sending to https://127.0.0.1:$TLS_PORT/good/200 every"
	[[ $output != *hunter* && $output != *from-* ]]
	requests good 'all(.target == "/v1development/profiles" and (.text | test("checkout") and test("north"))
		and (.headers | [.authorization, .["x-list", "x-file", "x-both", "x-flag", "content-encoding"]]
			== ["Basic " + ("alice:hunter/22" | @base64), "from, list", "from-file", "from-file", "from-flag", "gzip"]))'
	requests good 'any(.text | test("main"))'
	agrees_with_store good

	await_requests pyroscope 2
	end_push pyroscope 0
	requests pyroscope 'all((.target | test("^/ingest\\?.*checkout")) and (.headers | has("x-list") | not))'
}

has_taken_samples() {
	ctl status "$1" --format json | jq -e '.trial.samples >= 5'
}

@test "push sends its last interval at a signal, its duration or the target's end, and outlives the daemon" {
	start_store
	start_target
	local name
	for name in TERM INT exit; do
		against "$name" 200 --every 10m --name "$name"
	done
	against duration 200 --every 10m --duration 1s
	for name in TERM INT exit; do
		await_log "$name" "is sampling"
		wait_for "samples" has_taken_samples "$name"
	done
	for name in TERM INT; do
		end_push "$name" 0 "$name"
		((REQUESTS == 1 && DROPPED == 0))
		agrees_with_store "$name"
	done
	collect duration 0
	agrees_with_store duration
	kill "$TARGET"
	collect exit 0
	agrees_with_store exit
	ctl list --format json | jq -e '.trials == []'

	start_target
	against restart 200
	await_requests restart 1
	stop_daemon
	await_log restart "Waiting for it"
	start_daemon
	await_log restart "is sampling again"
	await_requests restart $(($(wc -l <restart.requests) + 2))
	kill -TERM "$(<restart.pid)"
	wait "$(<restart.pid)"
	requests restart once
}

# refuses REASON FLAGS...
refuses() {
	run -2 ctl push --pid "$TARGET" --duration 1ms "${@:2}"
	says "$1"
	[[ $output != *hunter22* ]]
}

@test "push refuses bad settings without repeating a secret, and only push loads libcurl" {
	start_store
	start_target
	refuses "where to?"
	refuses "must begin with http" --to "ftp://alice:hunter22@${STORE#*//}"
	refuses "malformed" --to "$STORE/hunter22@store"
	refuses "only its base" --to "$STORE/?key=hunter22"
	refuses "in quotes" --to "$STORE" --header X-Key: hunter22
	refuses "line break" --to "$STORE" --header $'X-Key: hunter22\r\nHost: elsewhere'
	refuses "cannot read --header-file" --to "$STORE" --header-file missing
	refuses "Check --ca-file" --to "$STORE" --ca-file missing
	refuses "from 100ms" --to "$STORE" --every 1ms
	refuses "KEY=VALUE" --to "$STORE" --label zone
	ctl list --format json | jq -e '.trials == []'

	LD_DEBUG=files ctl start --pid "$TARGET" 2>loaded
	LD_DEBUG=files ctl stop --report 2>>loaded >/dev/null
	grep -q libzstd loaded
	run -1 grep -E 'libcurl|libssl' loaded
	LD_DEBUG=files ctl push --pid "$TARGET" --to "$STORE/loading/200" --duration 1ms 2>loaded
	grep -q libcurl loaded
}

@test "systemd accepts the unit, and rates its sandbox" {
	local unit=$HOTASM_PREFIX/lib/systemd/system/hotasm-push.service
	run -0 systemd-analyze verify --man=no "$unit"
	[[ $output != *hotasm* ]]
	systemd-analyze security --offline=yes --threshold=30 "$unit"
}
