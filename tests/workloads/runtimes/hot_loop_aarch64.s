// A guest program for QEMU. It says that it is ready, and then loops until there is a file named "stop".
	.globl _start
	.type _start, %function
_start:
	mov x0, 1
	adr x1, ready
	mov x2, 6
	mov x8, 64 // write
	svc 0
1:	mov x0, 0x100000
	bl work
	mov x0, -100 // AT_FDCWD
	adr x1, stop
	mov x2, 0
	mov x8, 48 // faccessat
	svc 0
	cbnz x0, 1b
	mov x8, 94 // exit_group
	svc 0
	.size _start, . - _start

	.type work, %function
work:
	mul x1, x1, x0
	sub x0, x0, 1
	cbnz x0, work
	ret
	.size work, . - work

ready:
	.ascii "ready\n"
stop:
	.asciz "stop"
