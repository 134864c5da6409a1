//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func unpackAVX2(dst *uint32, src *byte, groups int, width uint, lanes *lanes) (highest uint32)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-44
	MOVQ     dst+0(FP), DI
	MOVQ     src+8(FP), SI
	MOVQ     groups+16(FP), BX
	MOVQ     width+24(FP), CX
	MOVQ     lanes+32(FP), AX
	VMOVDQU  lanes_bytes(AX), Y1
	VMOVDQU  lanes_shifts(AX), Y2
	VMOVQ    CX, X4
	VPCMPEQD Y3, Y3, Y3
	VPSLLD   X4, Y3, Y3           // The bits above a code.
	VPXOR    Y4, Y4, Y4           // The highest codes.
	MOVQ     CX, DX
	SHRQ     $1, DX

next:
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPANDN      Y0, Y3, Y0
	VPMAXUD     Y0, Y4, Y4
	VMOVDQU     Y0, (DI)
	ADDQ        CX, SI
	ADDQ        $32, DI
	DECQ        BX
	JNZ         next

	VEXTRACTI128 $1, Y4, X0
	VPMAXUD      X0, X4, X4
	VPSRLDQ      $8, X4, X0
	VPMAXUD      X0, X4, X4
	VPSRLDQ      $4, X4, X0
	VPMAXUD      X0, X4, X4
	VMOVD        X4, AX
	MOVL         AX, highest+40(FP)
	VZEROUPPER
	RET

// func packAVX2(out *byte, codes *uint32, groups int, width uint)
TEXT ·packAVX2(SB), NOSPLIT, $0-32
	MOVQ   out+0(FP), DI
	MOVQ   codes+8(FP), SI
	MOVQ   groups+16(FP), BX
	MOVQ   width+24(FP), CX
	VMOVQ  CX, X2            // The bits of one code,
	VPADDQ X2, X2, X3        // of two,
	VPADDQ X3, X3, X4        // of four,
	MOVQ   $64, AX
	VMOVQ  AX, X5
	VPSUBQ X4, X5, X5        // and what those leave of a word.
	VPXOR  Y6, Y6, Y6

next:
	VMOVDQU      (SI), Y0
	VPSRLQ       $32, Y0, Y1
	VPBLENDD     $0xAA, Y6, Y0, Y0
	VPSLLQ       X2, Y1, Y1
	VPOR         Y1, Y0, Y0        // Two codes in each word.
	VPSRLDQ      $8, Y0, Y1
	VPSLLQ       X3, Y1, Y1
	VPOR         Y1, Y0, Y0        // Four in the first word of each lane.
	VEXTRACTI128 $1, Y0, X1
	VPSLLQ       X4, X1, X7
	VPOR         X7, X0, X0
	VPSRLQ       X5, X1, X1
	VPUNPCKLQDQ  X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         $32, SI
	ADDQ         CX, DI
	DECQ         BX
	JNZ          next

	VZEROUPPER
	RET

// func mixedAVX2(codes *uint32, count int) int
TEXT ·mixedAVX2(SB), NOSPLIT, $0-24
	MOVQ codes+0(FP), SI
	MOVQ count+8(FP), BX
	XORQ AX, AX

next:
	VPBROADCASTD (SI)(AX*4), Y0
	VPXOR        (SI)(AX*4), Y0, Y0
	VPTEST       Y0, Y0
	JZ           done
	ADDQ         $8, AX
	CMPQ         AX, BX
	JB           next

done:
	MOVQ AX, ret+16(FP)
	VZEROUPPER
	RET
