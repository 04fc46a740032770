# One instruction of each kind whose AT&T text has a rule of its own. It is assembled and listed, never run.

	.text
notation:
1:	test	%eax,%eax
	je	1b
	vaddpd	{rn-sae},%zmm1,%zmm2,%zmm3
	vfmadd213ps {rz-sae},%zmm1,%zmm2,%zmm3{%k1}{z}
	vmaxpd	{sae},%zmm1,%zmm2,%zmm3
	vrndscalepd $0x48,{sae},%zmm1,%zmm2
	vcvtsi2sd %rax,{rd-sae},%xmm1,%xmm2
	vcmpunordpd {sae},%zmm1,%zmm2,%k1
	and	$0xfffffffffffffff0,%rsp
	and	$0xffffff00,%eax
	orb	$0x80,0xc(%rbx)
	andw	$0xe207,0xc(%rdx)
	test	$0x80000000,%edi
	mov	$0xffffffff,%eax
	movabs	$0x9e3779b97f4a7c15,%rax
	pshufd	$0xff,%xmm0,%xmm1
	vpternlogd $0x96,%zmm1,%zmm2,%zmm3
	cmpltsd	%xmm1,%xmm0
	vcmplt_oqps %ymm1,%ymm2,%ymm3
	vpcmpneqb %zmm1,%zmm2,%k1{%k2}
	vpcmpltub %ymm1,%ymm2,%k1
	vpclmullqhqdq %xmm1,%xmm2,%xmm3
	vaddps	(%rax){1to16},%zmm1,%zmm2{%k1}{z}
	vfpclasspsz $0x1,(%rax),%k1
	vpgatherdd (%rax,%zmm1,4),%zmm2{%k1}
	fadd	%st(1),%st
	shr	%eax
	mov	0x0(%r13),%rax
	mov	0x8(,%rax,8),%rax
	mov	%fs:0xfffffffffffffff8,%rax
	rep stos %eax,%es:(%rdi)
	xchg	%ax,%ax
	ret
	vcvtpd2psy (%rax),%xmm1
	vcvtpd2ps (%rax){1to4},%xmm1
	vcvtneps2bf16x (%rax),%xmm1
	vcvtne2ps2bf16 (%rax),%xmm1,%xmm2
	vcvtsd2si {ru-sae},%xmm1,%rax
	vcvtsi2sdq (%rax),%xmm1,%xmm2
	vaddph	(%rax){1to32},%zmm1,%zmm2
	vpscatterqq %zmm1,-0x200(,%zmm18,8){%k3}
	vpgatherdd %ymm3,(%rax,%ymm4,4),%ymm2
	vpcmpd	$0x3,%zmm1,%zmm2,%k1
	vpcomltub %xmm1,%xmm2,%xmm3
	{evex} vaddps %ymm1,%ymm2,%ymm3
	{evex} vpbroadcastd %xmm1,%ymm2
	vaddps	%ymm17,%ymm2,%ymm3
	{vex} vpdpbusd %ymm1,%ymm2,%ymm3
	blendvps %xmm0,%xmm1,%xmm2
	sha256rnds2 %xmm0,%xmm1,%xmm2
	pcmpestriq $0x1,%xmm1,%xmm2
	tdpbssd	%tmm1,%tmm2,%tmm3
	fsubrp	%st,%st(1)
	fucomip	%st(1),%st
	fxch	%st(1)
	fildll	(%rax)
	repz cmpsb %es:(%rdi),%fs:(%rsi)
	repnz scas %es:(%rdi),%al
	xlat	%ds:(%rbx)
	in	(%dx),%al
	xacquire lock incl (%rax)
	notrack jmp *%rax
	bnd ret
	repz ret
	jne,pt	1b
	ljmp	*(%rax)
	enter	$0x10,$0x1
	pushw	$0x1
	push	$0xffffffffffffff80
	movabs	0x1122334455667788,%al
	mov	%eax,%ds
	mov	0x10(%eip),%eax
	monitorx %rax,%ecx,%edx
	.byte	0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0	# data16 data16 rex.W call, to __tls_get_addr
	.byte	0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x04, 0x00	# data16 cs nopw (%rax,%rax,1)
	.byte	0x48, 0x8d, 0x74, 0x26, 0x00		# lea 0x0(%rsi,%riz,1),%rsi
	.byte	0x67, 0xe8, 0, 0, 0, 0			# addr32 call, a relaxed call through the GOT
	.byte	0x40, 0x88, 0xc1			# rex mov %al,%cl
