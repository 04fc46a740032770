% A loop that Erlang's JIT compiles.
-module(hot_loop).
-export([main/0]).

work(S) -> work((S * 31 + 7) band 16#ffff).

main() ->
    io:format("ready~n"),
    work(1).
