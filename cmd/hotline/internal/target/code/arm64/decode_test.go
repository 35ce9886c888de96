package arm64

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// A function is the code of one function of a real binary.
type function struct {
	pc   uint64
	code []byte
}

func build(t *testing.T) (funcs map[string]function, symbols map[string]uint64) {
	t.Helper()
	binary := t.TempDir() + "/accesses"
	cmd := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "./testdata/accesses")
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "GOARM64=v8.0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	f, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	text := f.Section(".text")
	code, _ := text.Data()
	all, _ := f.Symbols()
	funcs, symbols = map[string]function{}, map[string]uint64{}
	for _, s := range all {
		symbols[s.Name] = s.Value
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && !strings.HasPrefix(s.Name, "go:") {
			funcs[s.Name] = function{s.Value, code[s.Value-text.Addr:][:s.Size]}
		}
	}
	return funcs, symbols
}

func TestRealBinary(t *testing.T) {
	funcs, symbols := build(t)
	t.Run("accesses", func(t *testing.T) {
		const base, i = 1 << 32, 5
		for name, want := range map[string][]access{
			"add":       {{evidence.Atomic, 8, base + 16, false}, {evidence.Atomic, 8, base + 16, true}},
			"swap":      {{evidence.Atomic, 8, base + 16, false}, {evidence.Atomic, 8, base + 16, true}},
			"cas":       {{evidence.Atomic, 8, base + 16, false}, {evidence.Atomic, 8, base + 16, true}},
			"or":        {{evidence.Atomic, 4, base + 24, false}, {evidence.Atomic, 4, base + 24, true}},
			"and":       {{evidence.Atomic, 4, base + 24, false}, {evidence.Atomic, 4, base + 24, true}},
			"store":     {{evidence.NilCheck, 1, base, false}, {evidence.Atomic, 8, base + 16, false}},
			"load":      {{evidence.Read, 8, base + 32, false}},
			"loadPair":  {{evidence.Read, 16, base, false}},
			"storePair": {{evidence.Write, 16, base, false}},
			"index":     {{evidence.Read, 4, base + 4*i, false}},
			"far":       {{evidence.Read, 8, base + 64 + 1<<24, false}},
			"setGlobal": {{evidence.Write, 8, symbols["main.global"] + 8, false}},
		} {
			got := follow(funcs["main."+name], map[isa.Reg]uint64{0: base, 3: i})
			for _, w := range want {
				if !slices.Contains(got, w) {
					t.Errorf("%s: %v is not among %v", name, w, got)
				}
			}
		}
	})
	t.Run("second opinion", func(t *testing.T) {
		compared := 0
		for name, fn := range funcs {
			parts := map[uint64][]isa.Inst{}
			for _, in := range decode(fn.code, fn.pc) {
				parts[in.PC] = append(parts[in.PC], in)
			}
			for offset := 0; offset+4 <= len(fn.code); offset += 4 {
				pc := fn.pc + uint64(offset)
				x, err := arm64asm.Decode(fn.code[offset:])
				if err != nil || parts[pc][0].Op == isa.Return && x.Op != arm64asm.RET { // LSE, or a constant
					continue
				}
				compared++
				// Alone, an instruction is not joined with the one before it.
				if err := agree(x, pc, decode(fn.code[offset:offset+4], pc)); err != nil {
					t.Fatalf("%s+%#x: %v: %v", name, offset, x, err)
				}
			}
		}
		if compared < 100_000 {
			t.Errorf("compared only %d instructions", compared)
		}
		t.Log(compared, "instructions")
	})
}

type access struct {
	kind      evidence.Access
	size      uint8
	addr      uint64
	exclusive bool
}

// follow lists a function's accesses to addresses that follow from its
// arguments, reading it from top to bottom.
func follow(fn function, regs map[isa.Reg]uint64) (found []access) {
	for _, in := range decode(fn.code, fn.pc) {
		regs[no] = 0
		base, hasBase := regs[in.Mem.Base]
		index, hasIndex := regs[in.Mem.Index]
		addr := base + index*uint64(in.Mem.Scale) + uint64(in.Mem.Disp)
		if in.Access != "" && hasBase && hasIndex {
			found = append(found, access{in.Access, in.Size, addr, in.Exclusive})
		}
		if in.Access == evidence.Atomic {
			continue // its twin, on the other side of a branch, needs the same registers
		}
		for r := range regs {
			if in.Writes.Has(r) {
				delete(regs, r)
			}
		}
		if in.Op == isa.Addr && hasBase && hasIndex {
			regs[in.Reg] = addr
		}
	}
	return found
}

var (
	memoryOperand = regexp.MustCompile(`\[(X\d+|SP)(?:,#(-?\d+)|,([WX]\d+|XZR)(?:,(\w+)(?: #(\d))?)?)?\](!|,#-?\d+|, ?X\d+)?`)
	readsFirst    = regexp.MustCompile(`^(ST[^XL]|STLR|CMP|CMN|CCM|TST|CB|TB[NZ]|B$|BL|BR|RET|MSR|PRF|SYS$|DC)`)
	sizeSuffix    = regexp.MustCompile(`^(?:LD|ST)\w*[RP]S?([BHW])$`)
)

// number returns the general register that the disassembler's text names.
func number(name string) isa.Reg {
	if name == "SP" || name == "WSP" {
		return sp
	}
	if n, err := strconv.Atoi(name[1:]); err == nil && (name[0] == 'X' || name[0] == 'W') {
		return isa.Reg(n)
	}
	return no
}

// agree checks the parts of an instruction against the disassembler's reading.
func agree(x arm64asm.Inst, pc uint64, parts []isa.Inst) error {
	op, operand := x.Op.String(), memoryOperand.FindStringSubmatch(x.String())
	var wantWrites, writes isa.RegSet
	if x.Args[0] != nil && !readsFirst.MatchString(op) {
		wantWrites = isa.Set(number(x.Args[0].String()))
	}
	if strings.HasPrefix(op, "LD") && strings.Contains(op, "P") {
		wantWrites |= isa.Set(number(x.Args[1].String()))
	}
	if operand != nil && operand[6] != "" {
		wantWrites |= isa.Set(number(operand[1]))
	}
	for _, in := range parts {
		writes |= in.Writes & (1<<isa.General - 1)
	}
	if writes != wantWrites && x.Op != arm64asm.SVC {
		return fmt.Errorf("writes %b, want %b", writes, wantWrites)
	}
	for _, arg := range x.Args {
		if rel, ok := arg.(arm64asm.PCRel); ok && op[0] != 'A' && op[0] != 'L' && parts[0].Target != pc+uint64(rel) {
			return fmt.Errorf("goes to %#x", parts[0].Target)
		}
	}
	at := slices.IndexFunc(parts, func(in isa.Inst) bool { return in.Access != "" })
	if uses := operand != nil && !strings.HasPrefix(op, "PRF"); uses != (at >= 0) {
		return fmt.Errorf("lowered to %+v", parts)
	} else if !uses {
		return nil
	}
	return agreeOnAccess(x, operand, parts[at])
}

func agreeOnAccess(x arm64asm.Inst, operand []string, in isa.Inst) error {
	op := x.Op.String()
	want := isa.Mem{Base: number(operand[1]), Index: no}
	want.Disp, _ = strconv.ParseInt(operand[2], 10, 64)
	shift, _ := strconv.Atoi(operand[5])
	if index := operand[3]; strings.HasPrefix(index, "W") {
		want.Index, want.Scale = scratch, 1
	} else if index != "" && index != "XZR" {
		want.Index, want.Scale = number(index), 1<<shift
	}
	exclusive := strings.Contains(op, "X")
	if in.Mem != want || in.Exclusive != exclusive || in.Access.Writes() != (op[0] == 'S' || exclusive) {
		return fmt.Errorf("lowered to %+v", in)
	}
	data := x.Args[0]
	if exclusive && op[0] == 'S' {
		data = x.Args[1]
	}
	sizes := map[byte]uint8{'B': 1, 'H': 2, 'W': 4, 'S': 4, 'X': 8, 'D': 8, 'Q': 16}
	size := sizes[data.String()[0]]
	if m := sizeSuffix.FindStringSubmatch(op); m != nil {
		size = sizes[m[1][0]]
	}
	if strings.Contains(op, "P") {
		size *= 2
	}
	if size != 0 && in.Size != size {
		return fmt.Errorf("uses %d bytes, want %d", in.Size, size)
	}
	return nil
}

func assemble(words ...uint32) (code []byte) {
	for _, w := range words {
		code = binary.LittleEndian.AppendUint32(code, w)
	}
	return code
}

// describe writes parts as "op reg base+index*scale+disp access size".
func describe(parts []isa.Inst) string {
	var out []string
	for _, in := range parts {
		text := [...]string{"other", "zero", "addr", "load", "store", "call", "jump", "branch", "return"}[in.Op]
		for r := range isa.Reg(isa.Registers) {
			if in.Writes.Has(r) {
				text += fmt.Sprint(" >", r)
			}
		}
		if m := in.Mem; m != (isa.Mem{}) {
			text += strings.NewReplacer("+255*0", "", "255+255*0", "").Replace(fmt.Sprintf(" [%d+%d*%d%+d]", m.Base, m.Index, m.Scale, m.Disp))
		}
		if in.Access != "" {
			text += fmt.Sprintf(" %s %d", in.Access, in.Size)
		}
		out = append(out, text)
	}
	return strings.Join(out, "; ")
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		asm  string
		code []uint32
		want string
	}{
		{"ldaddal x1, x2, [x0]", []uint32{0xf8e10002}, "other >2 [0+0] atomic 8"},
		{"staddb w1, [sp]", []uint32{0x382103ff}, "other [31+0] atomic 1"},
		{"swpalh w1, w2, [x3]", []uint32{0x78e18062}, "other >2 [3+0] atomic 2"},
		{"casal w27, w2, [x0]", []uint32{0x88fbfc02}, "other >27 [0+0] atomic 4"},
		{"caspal x2, x3, x4, x5, [x0]", []uint32{0x4862fc04}, "other >2 >3 [0+0] atomic 16"},
		{"ldapr x1, [x0]", []uint32{0xf8bfc001}, "load >1 [0+0] read 8"},
		{"stlur w1, [x0, #-4]", []uint32{0x991fc001}, "other [0-4] atomic 4"},
		{"ldp x0, x1, [x0, #16]", []uint32{0xa9410400}, "load >1 [0+24]; load >0 [0+16] read 16"},
		{"str x30, [sp, #-32]!", []uint32{0xf81e0ffe}, "store [31-32] write 8; addr >31 [31-32]"},
		{"ldr x30, [sp], #32", []uint32{0xf84207fe}, "load >30 [31+0] read 8; addr >31 [31+32]"},
		{"ld1 {v0.16b, v1.16b}, [x0], #32", []uint32{0x4cdfa000}, "other >32 >33 >34 >35 [0+0] read 32; addr >0 [0+32]"},
		{"add x2, x0, x1, lsl #6", []uint32{0x8b011802}, "addr >2 [0+1*64+0]"},
		{"add x2, x0, x1, lsl #8", []uint32{0x8b012002}, "other >63; addr >2 [0+63*1+0]"},
		{"madd x0, x1, x2, x3", []uint32{0x9b020c20}, "other >63; addr >0 [3+63*1+0]"},
		{"adrp x27, 0x2000; add x0, x27, #8", []uint32{0xb000001b, 0x91002360}, "other >27; addr >0 [+8200]"},
		{"mov x27, #0x1ff00; sub x20, sp, x27", []uint32{0xb27823fb, 0xcb3b63f4}, "other >27; addr >20 [31-130816]"},
		{"ldr x27, 1f; ldr x0, [x0, x27]; 1: .quad 0x14000001", []uint32{0x5800005b, 0xf87b6800, 0x14000001, 0},
			"other >27; load >0 [0+335544321] read 8; return; return"},
	} {
		if got := describe(decode(assemble(c.code...), 0x1000)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.asm, got, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(assemble(0xb000001b, 0x91002360, 0x5800005b, 0xf87b6800, 0x4cdfa000))
	f.Fuzz(func(t *testing.T, code []byte) {
		seen := map[uint64]bool{}
		for _, in := range decode(code, 0x1000) {
			seen[in.PC] = true
			sets := in.Op == isa.Zero || in.Op == isa.Addr || in.Op == isa.Load
			if sets && !in.Writes.Has(in.Reg) || (in.Access == "") != (in.Size == 0) || in.Size > 64 {
				t.Errorf("inconsistent: %+v", in)
			}
		}
		if len(seen) != len(code)/4 {
			t.Errorf("%d instructions from %d bytes", len(seen), len(code))
		}
	})
}
