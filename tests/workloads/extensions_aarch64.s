// Instructions of the extensions that hot code on Arm servers has, and libc mostly lacks. They are never run.
	.arch armv9-a+sve2+crypto+sha3+i8mm+bf16+fp16+rcpc+mops+memtag

// NEON
	ld1 {v0.4s-v3.4s}, [x0], #64
	ld2 {v4.8h, v5.8h}, [x1], x2
	ld4 {v30.16b, v31.16b, v0.16b, v1.16b}, [sp]
	ld1r {v6.2d}, [x3]
	st1 {v7.s}[2], [x4], #4
	st3 {v1.8b-v3.8b}, [x5]
	ldp q0, q1, [x0, #-32]!
	ldr q2, [x1, w2, sxtw #4]
	stnp d0, d1, [x2, #8]
	fmla v0.4s, v1.4s, v2.s[3]
	fdiv v0.2d, v1.2d, v2.2d
	fcmge v3.4s, v4.4s, #0.0
	fmov v5.2d, #-1.25
	faddp d0, v1.2d
	fadd v0.8h, v1.8h, v2.8h
	fcvtzs v0.4s, v1.4s, #8
	movi v0.2d, #0
	movi d1, #0xff00ff00ff00ff00
	movi v2.4s, #0x7f, lsl #24
	mvni v3.4s, #0x10, msl #8
	addv s0, v1.4s
	umov w0, v1.b[15]
	mov x1, v2.d[1]
	mov v3.s[1], w4
	dup v5.16b, w6
	ext v0.16b, v1.16b, v2.16b, #8
	tbl v0.16b, {v1.16b, v2.16b}, v3.16b
	uxtl v0.8h, v1.8b
	sxtl2 v0.2d, v1.4s
	sshll v0.4s, v1.4h, #3
	shrn v0.8b, v1.8h, #4
	cmeq v0.16b, v1.16b, #0
	sdot v0.4s, v1.16b, v2.16b
	smmla v0.4s, v1.16b, v2.16b
	bfdot v0.4s, v1.8h, v2.8h
	aese v0.16b, v1.16b
	sha256h q0, q1, v2.4s
	pmull2 v0.1q, v1.2d, v2.2d
	eor3 v0.16b, v1.16b, v2.16b, v3.16b

// SVE and SVE2
	ptrue p0.s
	ptrue p1.b, vl16
	whilelo p0.d, x3, x2
	ptest p0, p1.b
	cntw x0
	incd x3, all, mul #2
	incp x4, p0.s
	addvl sp, sp, #-3
	rdvl x5, #1
	ld1w {z0.s}, p0/z, [x0, x3, lsl #2]
	ld1d {z1.d}, p0/z, [x1, #2, mul vl]
	ld1w {z2.s}, p0/z, [x0, z1.s, sxtw #2]
	ld3b {z0.b-z2.b}, p1/z, [x2]
	ldff1b {z0.b}, p2/z, [x0, x1]
	ld1rd {z3.d}, p0/z, [x0, #8]
	st1h {z4.h}, p1, [x4]
	str z8, [sp, #1, mul vl]
	ldr p4, [sp]
	fmla z0.s, p0/m, z1.s, z2.s
	fdiv z0.d, p0/m, z0.d, z1.d
	fadda d0, p0, d0, z1.d
	sdiv z0.s, p0/m, z0.s, z1.s
	uaddv d0, p0, z1.s
	mov z0.s, #-3
	mov z1.d, x2
	fmov z2.s, #2.0
	index z0.s, #0, #1
	and z0.s, z0.s, #0xff
	movprfx z0, z1
	add z0.s, p0/m, z0.s, z2.s
	cmpne p1.b, p0/z, z0.b, #0
	sel z0.s, p1, z1.s, z2.s
	lastb w0, p0, z1.s
	match p0.b, p1/z, z0.b, z1.b
	histcnt z0.s, p0/z, z1.s, z2.s
	smlalb z0.s, z1.h, z2.h

// LSE, and the other ways to order memory
	casal x0, x1, [x2]
	casb w0, w1, [sp]
	caspal x0, x1, x2, x3, [x4]
	ldaddal w0, w1, [x2]
	ldclrh w3, w4, [x5]
	ldsetl x6, x7, [x8]
	ldeor w0, w1, [x2]
	ldumax x0, x1, [x2]
	stadd x0, [x1]
	swpal w0, w1, [x2]
	ldaxp x0, x1, [x2]
	stlxr w3, x4, [x5]
	ldapr x0, [x1]
	ldapur w0, [x1, #-4]
	stlrb w0, [x1]
	dmb ishld

// Pointer authentication, branch targets, and the rest
	paciasp
	autibsp
	retaa
	blraa x1, x2
	braaz x3
	ldraa x0, [x1, #16]!
	bti jc
	crc32cx w0, w1, x2
	fjcvtzs w0, d1
	setp [x0]!, x1!, x2
	setm [x0]!, x1!, x2
	sete [x0]!, x1!, x2
	prfm pldl1keep, [x0, #256]
	mrs x0, cntvct_el0
	dc zva, x0
