package bpf

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf/btf"
)

// A taskLayout holds offsets in the running kernel's task_struct.
type taskLayout struct{ pid, tgid, state int16 }

func readTaskLayout(types *btf.Cache) (taskLayout, error) {
	kernel, err := types.Kernel()
	if err != nil {
		return taskLayout{}, fmt.Errorf("the kernel has no BTF (CONFIG_DEBUG_INFO_BTF): %w", errors.ErrUnsupported)
	}
	var task *btf.Struct
	if err := kernel.TypeByName("task_struct", &task); err != nil {
		return taskLayout{}, err
	}
	offsets := map[string]int16{}
	collectOffsets(offsets, task, 0)
	pid, hasPID := offsets["pid"]
	tgid, hasTGID := offsets["tgid"]
	state, hasState := offsets["__state"]
	if !hasState {
		state, hasState = offsets["state"] // before Linux 5.14
	}
	if !hasPID || !hasTGID || !hasState {
		return taskLayout{}, fmt.Errorf("this kernel's task_struct is unfamiliar: %w", errors.ErrUnsupported)
	}
	return taskLayout{pid, tgid, state}, nil
}

// collectOffsets looks into anonymous structs, where a kernel with randomised
// layouts keeps most fields.
func collectOffsets(offsets map[string]int16, s *btf.Struct, base uint32) {
	for _, m := range s.Members {
		offset := base + m.Offset.Bytes()
		if inner, ok := m.Type.(*btf.Struct); ok && m.Name == "" {
			collectOffsets(offsets, inner, offset)
		} else {
			offsets[m.Name] = int16(offset)
		}
	}
}
