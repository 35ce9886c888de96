#include "textflag.h"

// func flushLines(first unsafe.Pointer, n int)
TEXT ·flushLines(SB), NOSPLIT, $0-16
	MOVQ first+0(FP), AX
	MOVQ n+8(FP), CX

next:
	CLFLUSH (AX)
	ADDQ    $64, AX
	DECQ    CX
	JG      next
	MFENCE
	RET

// func settle()
TEXT ·settle(SB), NOSPLIT, $0
	LFENCE
	RET
