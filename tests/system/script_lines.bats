#!/usr/bin/env bats
# bats file_tags=any-backend
# A user's own lines of TypeScript and Python. tests/unit/scripts_test.c has the maps that are refused.

load helpers

# line_of FILE TEXT
line_of() {
	grep -n "$2" "$1" | tail -n 1 | cut -d: -f1
}

@test "TypeScript has its own lines, until the script that ran is built anew" {
	mkdir src dist
	install -m 644 "$SOURCE/tests/workloads/runtimes/own_lines.ts" src/app.ts
	node -e '
		const fs = require("fs"), compilerOptions = { sourceMap: true, sourceRoot: "../src", target: "es2020" };
		const built = require(process.argv[1]).transpileModule(fs.readFileSync("src/app.ts", "utf8"),
			{ fileName: "app.ts", compilerOptions });
		fs.writeFileSync("dist/app.js", built.outputText);
		fs.writeFileSync("dist/app.js.map", built.sourceMapText);' "$WORK/page/node_modules/typescript"
	launch node dist/app.js
	profile 1500 --frequency 2999
	kill -KILL "$PID"
	local heavy light
	heavy=$(line_of src/app.ts '// three quarters') light=$(line_of src/app.ts '// one quarter')
	expect "percent(.own_lines[] | select(.line == $heavy and (.file | endswith(\"/src/app.ts\")))) > 55"
	expect "percent(.lines[] | select(.line == $light and (.file | endswith(\"/src/app.ts\")))) > 12"
	run -0 ctl report --show regions,source --source
	says "app.ts:$heavy"
	grep -E "% +$heavy  +for .*// three quarters$" <<<"$output"

	sed -i '1i "use strict";' dist/app.js
	ctl report --format json >report.json
	expect '(warning("source-map") | test("is not the text that ran")) and all(.lines[]; .file | endswith(".ts") | not)'
}

@test "a Python line has the native time under it, and doctor says that it can be read" {
	install -m 644 "$SOURCE/tests/workloads/runtimes/own_lines.py" app.py
	launch /usr/bin/python3 app.py
	profile 500 --stacks --backend bpf
	local hot caller
	hot=$(line_of app.py 'the hot line') caller=$(line_of app.py 'the caller')
	# On a busy machine, many of a trial's first samples have no Python frames yet.
	expect "def under(\$line): percent(.own_lines[] | select(.line == \$line).total);
		under($caller) > 20 and under($hot) > 0.8 * under($caller)"
	expect 'all(.own_lines[]; .file | endswith("app.py"))'
	run -0 ctl report --show source --source-root /
	grep -E "% +$hot  +return json.dumps" <<<"$output"
	[[ $output != *encoder.py* ]]
	run -0 ctl doctor --pid "$PID"
	grep -E '^ok +Python ' <<<"$output"
}
