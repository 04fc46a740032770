# What the tests of advice about JIT code share.

SCRIPTS=$SOURCE/tests/workloads/runtimes

# needs VARIABLE WHAT
needs() {
	[[ -n ${!1-} || -n ${CI-} ]] || skip "set $1 to $2"
}

# look COMMAND...: profiles it, and ends it.
look() {
	launch "$@"
	profile "${SAMPLES:-150}"
	kill -KILL "$PID"
	wait "$PID" 2>/dev/null || true
}

# script NAME: a copy that Alice can read.
script() {
	install -m 644 "$SCRIPTS/$1" "$1"
	echo "$1"
}

# advises PATTERN [NOT-PATTERN]
advises() {
	expect "warning(\"no-perf-map\") | test(\"$1\") and (test(\"${2:--X perf}\") | not)"
}

# is_named PATTERN: compilers leave a few stubs out of their lists, for which there is no advice.
is_named() {
	expect "matching(\"$1\") > 30 and method(\"[unknown]\") < 10 and (warning(\"no-perf-map\") | test(\"^\$|does not list.$\"))"
}
