# under_yama COMMAND...: its programs meet the rule of kernel.yama.ptrace_scope 1, whatever this kernel has.
under_yama() {
	[[ -f yama.so ]] || build yama.so gcc yama.c -shared -fPIC -U_FORTIFY_SOURCE
	LD_PRELOAD=$DIR/yama.so "$@"
}
