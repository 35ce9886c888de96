//go:build !purego

#include "textflag.h"

// func prefetch(objects []unsafe.Pointer)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVD objects_base+0(FP), R0
	MOVD objects_len+8(FP), R1

next: // from the end, which Get takes first
	SUBS $1, R1
	BMI  done
	MOVD (R0)(R1<<3), R2
	PRFM (R2), PSTL1KEEP
	B    next

done:
	RET
