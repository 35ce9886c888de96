#include "textflag.h"

// func flushLines(first unsafe.Pointer, n int)
TEXT ·flushLines(SB), NOSPLIT, $0-16
	MOVD first+0(FP), R0
	MOVD n+8(FP), R1

next:
	DC   CIVAC, R0
	ADD  $64, R0
	SUBS $1, R1
	BGT  next
	DSB  $15
	RET

// func settle()
TEXT ·settle(SB), NOSPLIT, $0
	DSB $11
	RET
