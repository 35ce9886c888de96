//go:build !purego

#include "textflag.h"

// func prefetch(objects []unsafe.Pointer)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ objects_base+0(FP), SI
	MOVQ objects_len+8(FP), CX

next: // from the end, which Get takes first
	SUBQ $1, CX
	JMI  done
	MOVQ (SI)(CX*8), AX
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	JMP  next

done:
	RET
