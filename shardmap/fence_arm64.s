//go:build !race && !purego

#include "textflag.h"

TEXT ·loadFence(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0x9 // ISHLD
	RET

TEXT ·storeFence(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0xb // ISH
	RET
