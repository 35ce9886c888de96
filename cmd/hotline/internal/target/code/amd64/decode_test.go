package amd64

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const origin = 0x1000

func at(base isa.Reg, disp int64) isa.Mem { return isa.Mem{Base: base, Index: no, Disp: disp} }

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		asm, code string
		want      isa.Inst
	}{
		{"LOCK XADDQ CX, 8(AX)", "f0480fc14808", isa.Inst{Mem: at(ax, 8), Access: evidence.Atomic, Size: 8, Reg: no, Writes: isa.Set(cx)}},
		{"LOCK CMPXCHGL DX, (BX)", "f00fb113", isa.Inst{Mem: at(bx, 0), Access: evidence.Atomic, Size: 4, Reg: no, Writes: isa.Set(ax)}},
		{"XCHGQ BX, (AX)", "488718", isa.Inst{Mem: at(ax, 0), Access: evidence.Atomic, Size: 8, Reg: no, Writes: isa.Set(bx)}},
		{"TESTB AL, (CX)", "8401", isa.Inst{Mem: at(cx, 0), Access: evidence.NilCheck, Size: 1, Reg: no}},
		{"CMPB 3(CX), $0", "80790300", isa.Inst{Mem: at(cx, 3), Access: evidence.Read, Size: 1, Reg: no}},
		{"INCQ -256(R8)", "49ff8000ffffff", isa.Inst{Mem: at(r8, -256), Access: evidence.Write, Size: 8, Reg: no}},
		{"MOVQ (AX), AX", "488b00", isa.Inst{Op: isa.Load, Mem: at(ax, 0), Access: evidence.Read, Size: 8, Reg: ax, Writes: isa.Set(ax)}},
		{"MOVQ SI, 16(DI)", "48897710", isa.Inst{Op: isa.Store, Mem: at(di, 16), Access: evidence.Write, Size: 8, Reg: si}},
		{"MOVBLZX (AX), R9", "440fb608", isa.Inst{Mem: at(ax, 0), Access: evidence.Read, Size: 1, Reg: no, Writes: isa.Set(r9)}},
		{"MOVQ 16(IP), DX", "488b1510000000", isa.Inst{Op: isa.Load, Mem: at(no, origin+7+16), Access: evidence.Read, Size: 8, Reg: dx, Writes: isa.Set(dx)}},
		{"LEAQ 8(AX)(BX*8), CX", "488d4cd808", isa.Inst{Op: isa.Addr, Mem: isa.Mem{Base: ax, Index: bx, Scale: 8, Disp: 8}, Reg: cx, Writes: isa.Set(cx)}},
		{"SUBQ $32, SP", "4883ec20", isa.Inst{Op: isa.Addr, Mem: at(sp, -32), Reg: sp, Writes: isa.Set(sp)}},
		{"XORL R10, R10", "4531d2", isa.Inst{Op: isa.Zero, Reg: r10, Writes: isa.Set(r10)}},
		{"MULQ CX", "48f7e1", isa.Inst{Reg: no, Writes: isa.Set(ax, dx)}},
		{"SETEQ SIB", "400f94c6", isa.Inst{Reg: no, Writes: isa.Set(si)}},
		{"NOPL (AX)", "0f1f00", isa.Inst{Mem: at(ax, 0), Reg: no}},
		{"MOVQ FS:-8, R14", "644c8b3425f8ffffff", isa.Inst{Reg: no, Writes: isa.Set(r14)}},
		{"JNE .+4", "7502", isa.Inst{Op: isa.Branch, Target: origin + 4, Reg: no}},
		{"CALL .-11", "e8f0ffffff", isa.Inst{Op: isa.Call, Target: origin - 11, Reg: no}},
		{"CALL CX", "ffd1", isa.Inst{Op: isa.Call, Reg: no}},
	} {
		code, err := hex.DecodeString(c.code)
		if err != nil {
			t.Fatal(err)
		}
		got := decode(code, origin)
		c.want.PC = origin
		if len(got) == 1 && got[0].Mem.Index == no {
			got[0].Mem.Scale = 0
		}
		if diff := cmp.Diff([]isa.Inst{c.want}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.asm, diff)
		}
	}
}

func TestKeepsInStepThroughBitManipulation(t *testing.T) {
	// SHLXQ CX, AX, DX; RORXQ $3, 8(SP), AX; ANDNQ 256(BX), CX, AX; VZEROUPPER; MOVQ (AX), AX
	code, _ := hex.DecodeString(strings.Join([]string{"c4e2f1f7d0", "c4e3fbf044240803", "c4e2f0f28300010000", "c5f877", "488b00"}, ""))
	insts := decode(code, origin)
	if last := insts[len(insts)-1]; len(insts) != 5 || last.Op != isa.Load || last.PC != origin+uint64(len(code))-3 {
		t.Fatalf("decoded %+v", insts)
	}
	if !insts[0].Writes.Has(dx) || insts[2].Access != evidence.Read {
		t.Errorf("SHLX is %+v, and ANDN %+v", insts[0], insts[2])
	}
}

func TestCopiesAPairOfWordsThroughAVectorRegister(t *testing.T) {
	code, _ := hex.DecodeString("0f104008" + "0f110424") // MOVUPS 8(AX), X0; MOVUPS X0, (SP)
	insts := decode(code, origin)
	if len(insts) != 4 || insts[1].Mem.Disp != 16 || insts[1].Reg != insts[3].Reg || insts[0].Reg == insts[1].Reg || insts[2].Size != 16 {
		t.Errorf("decoded %+v", insts)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0xf0, 0x48, 0x0f, 0xc1, 0x48, 0x08, 0xc4, 0xe2, 0xf1})
	f.Add([]byte{0x62, 0xf1, 0x7c})
	f.Fuzz(func(t *testing.T, code []byte) {
		pc := uint64(origin)
		for _, in := range decode(code, origin) {
			if in.PC < pc || in.PC >= origin+uint64(len(code)) || in.Access != "" && in.Size == 0 {
				t.Fatalf("%+v after %#x", in, pc)
			}
			pc = in.PC
		}
	})
}
