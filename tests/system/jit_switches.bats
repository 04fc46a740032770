# More of the runtimes that name their JIT code only when asked: the warning gives the switch, and the switch works.
# bats file_tags=any-backend

load helpers
load jit_advice

@test "Deno is told its switch" {
	needs HOTASM_DENO "Deno 2"
	export DENO_NO_UPDATE_CHECK=1 DENO_DIR=$DIR/deno
	look "$HOTASM_DENO" run --no-remote "$(script hot_loop.js)"
	advises "Deno with --v8-flags=--perf-basic-prof"
	look "$HOTASM_DENO" run --no-remote --v8-flags=--perf-basic-prof hot_loop.js
	is_named hot_loop.js
}

@test ".NET is told its switch" {
	needs HOTASM_DOTNET "the dotnet command of .NET 8 or later"
	needs HOTASM_MCS "Mono's C# compiler"
	export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 TMPDIR=$DIR
	as "$ALICE" "$HOTASM_MCS" "$(script hot_loop.cs)"
	jq -n '{runtimeOptions: {rollForward: "Major", framework: {name: "Microsoft.NETCore.App", version: "8.0.0"}}}' |
		as "$ALICE" tee hot_loop.runtimeconfig.json
	look "$HOTASM_DOTNET" hot_loop.exe
	advises DOTNET_PerfMapEnabled=1
	look env DOTNET_PerfMapEnabled=1 "$HOTASM_DOTNET" hot_loop.exe
	rm -f "/tmp/jit-$PID.dump" "/tmp/perfinfo-$PID.map"
	is_named HotLoop::Work
}

@test "Mono is told its switch" {
	needs HOTASM_MONO "Mono 6"
	needs HOTASM_MCS "Mono's C# compiler"
	export MONO_DISABLE_SHARED_AREA=1
	as "$ALICE" "$HOTASM_MCS" "$(script hot_loop.cs)"
	look "$HOTASM_MONO" hot_loop.exe
	advises "Mono with --jitmap"
	look "$HOTASM_MONO" --jitmap hot_loop.exe
	is_named HotLoop:Work
}

@test "Erlang is told its switch" {
	needs HOTASM_ERLANG "the erl command of OTP 25 or later"
	local erl=("$HOTASM_ERLANG" -noinput +S 1 +sbwt none)
	as "$ALICE" "${erl[@]}" -run compile file "$(script hot_loop.erl)" -run erlang halt
	look "${erl[@]}" -run hot_loop main
	advises "Erlang with .JPperf true"
	look "${erl[@]}" +JPperf true -run hot_loop main
	rm -f "/tmp/jit-$PID.dump"
	is_named hot_loop:work
}

@test "PHP is told its setting" {
	needs HOTASM_PHP "PHP 8"
	needs HOTASM_OPCACHE "its opcache.so"
	local php=("$HOTASM_PHP" -n -d "zend_extension=$HOTASM_OPCACHE" -d opcache.enable_cli=1
		-d opcache.jit=tracing -d opcache.jit_buffer_size=8M -d opcache.file_update_protection=0)
	look "${php[@]}" "$(script hot_loop.php)"
	advises opcache.jit_debug=0x10
	look "${php[@]}" -d opcache.jit_debug=0x10 hot_loop.php
	is_named work
}

@test "LuaJIT, which has no switch, gets no advice" {
	needs HOTASM_LUAJIT "LuaJIT 2"
	look "$HOTASM_LUAJIT" "$(script hot_loop.lua)"
	advises "LuaJIT, which has no switch that names its code.$"
}

@test "Dart is told its switch" {
	needs HOTASM_DART "Dart 3"
	# --disable-dart-dev starts only the VM, without the tools that report their use.
	export DASH__SUPPRESS_ANALYTICS=true
	look "$HOTASM_DART" --disable-dart-dev "$(script hot_loop.dart)"
	advises "Dart with --generate-perf-events-symbols"
	look "$HOTASM_DART" --disable-dart-dev --generate-perf-events-symbols hot_loop.dart
	is_named work
}

@test "a program that embeds wasmtime is told the call of the C API" {
	needs HOTASM_LIBWASMTIME "the shared library of wasmtime's C API"
	install -m 644 "$HOTASM_LIBWASMTIME" libwasmtime.so
	build embedder gcc runtimes/with_wasmtime.c -L. -lwasmtime "-Wl,-rpath,$DIR"
	look ./embedder
	advises "WASMTIME_PROFILING_STRATEGY_PERFMAP to wasmtime_config_profiler_set"
	look ./embedder perfmap
	is_named spin
}

@test "QEMU is told its switch" {
	needs HOTASM_QEMU "qemu-aarch64 8.0 or later"
	clang --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -o guest "$SCRIPTS/hot_loop_aarch64.s"
	look "$HOTASM_QEMU" guest
	advises "QEMU with -perfmap.*let it exit normally"
	launch "$HOTASM_QEMU" -perfmap guest
	begin
	await_samples 150
	touch stop
	await_end
	finish
	is_named '^work|^guest-'
}

@test "PostgreSQL is told its setting" {
	needs HOTASM_POSTGRESQL "the directory with the programs of a PostgreSQL that has LLVM"
	# LLVM would otherwise leave its jitdump in /tmp/.debug, which only its first user can enter.
	export JITDUMPDIR=$DIR
	# initdb wants a user with a name.
	as "$(id -u nobody)" "$HOTASM_POSTGRESQL/initdb" --no-sync --no-locale --auth trust --username alice data
	chown -R "$ALICE:$ALICE" data
	local psql=("$HOTASM_POSTGRESQL/psql" -XAtq -h "$DIR" -U alice postgres)
	# An expression so long that the backend spends most of its time there.
	local sum
	sum=$(seq -f '(n # %g) %% 7' -s + 50)

	# look_at_query SERVER-FLAGS...: profiles the backend that runs a long query.
	look_at_query() {
		# Teardown cannot reach the backend, which has a session of its own. It ends once its client is gone.
		background "$ALICE" "$HOTASM_POSTGRESQL/postgres" -D data -k "$DIR" -c listen_addresses= \
			-c client_connection_check_interval=1s -c jit_above_cost=0 "$@"
		local server=$PID
		wait_for "the server" "${psql[@]}" -c "select 1"
		# The notice comes from the first row, and so after the query has been compiled.
		background "$ALICE" "${psql[@]}" -c "select pg_backend_pid()" \
			-c 'create function pg_temp.ready() returns int language plpgsql as $$begin raise notice $t$ready$t$; return 1; end$$' \
			-c "select sum($sum + case when n = 1 then pg_temp.ready() else 0 end) from (select generate_series(1, 2000000000) n) rows"
		wait_for "the query" grep -q 'NOTICE: *ready' "out.$PID"
		PID=$(head -n 1 "out.$PID")
		profile 200
		kill -QUIT "$server"
		wait "$server"
	}
	look_at_query
	advises jit_profiling_support=on
	look_at_query -c jit_profiling_support=on
	is_named evalexpr
}
