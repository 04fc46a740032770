#!/usr/bin/env bats
# An installation in $HOTASM_PREFIX whose sources have been removed.

load ../system/helpers

@test "the installation profiles a process, writes a page, and has its plugin and a unit for its own prefix" {
	launch "$WORK/split"
	profile 500
	expect 'method("seventy") > 50 and (listing("seventy") | length) > 4'
	ctl report --format html | grep -q '<script'
	[[ -s $HOTASM_PREFIX/share/java/hotasm-jmh.jar ]]
	grep -q "^ExecStart=$HOTASM_PREFIX/sbin/hotasmd " "$HOTASM_PREFIX/lib/systemd/system/hotasmd.service"
}
