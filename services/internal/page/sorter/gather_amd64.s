//go:build !purego

#include "textflag.h"

// func gatherAhead(out, data []byte, offsets, indexes, ends []uint32, at int) (count, size int)
TEXT ·gatherAhead(SB), NOSPLIT, $0-144
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R8
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R9
	MOVQ offsets_base+48(FP), R10
	MOVQ offsets_len+56(FP), R11
	MOVQ indexes_base+72(FP), R12
	MOVQ indexes_len+80(FP), R15
	MOVQ ends_base+96(FP), R13
	MOVQ at+120(FP), DX
	SUBQ $64, R8
	SUBQ $64, R9
	DECQ R11
	XORQ CX, CX

next:
	// Ask for the offset of the array 32 ahead, and for the bytes of the one 16 ahead.
	LEAQ       32(CX), AX
	CMPQ       AX, R15
	JGE        last
	MOVL       (R12)(AX*4), AX
	PREFETCHT0 (R10)(AX*4)
	MOVL       64(R12)(CX*4), AX
	CMPQ       AX, R11
	JGE        done
	MOVL       (R10)(AX*4), AX
	PREFETCHT0 (SI)(AX*1)
	PREFETCHT0 63(SI)(AX*1)

last:
	CMPQ CX, R15
	JGE  done
	MOVL (R12)(CX*4), BX
	CMPQ BX, R11
	JGE  done
	MOVL (R10)(BX*4), AX
	MOVL 4(R10)(BX*4), BX
	SUBQ AX, BX
	CMPQ BX, $64
	JHI  done
	CMPQ AX, R9
	JGT  done
	CMPQ DX, R8
	JGT  done

	MOVOU (SI)(AX*1), X0
	MOVOU 16(SI)(AX*1), X1
	MOVOU 32(SI)(AX*1), X2
	MOVOU 48(SI)(AX*1), X3
	MOVOU X0, (DI)(DX*1)
	MOVOU X1, 16(DI)(DX*1)
	MOVOU X2, 32(DI)(DX*1)
	MOVOU X3, 48(DI)(DX*1)
	ADDQ  BX, DX
	MOVL  DX, (R13)(CX*4)
	INCQ  CX
	JMP   next

done:
	MOVQ CX, count+128(FP)
	MOVQ DX, size+136(FP)
	RET
