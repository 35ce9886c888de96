package words

import (
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Instance says where and when a run was recorded, as far as that is known.
func Instance(in *evidence.Instance) string {
	if in == nil {
		return ""
	}
	var parts []string
	if in.PID != 0 {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("process %d on %s", in.PID, in.Host), " on "))
	}
	if !in.End.IsZero() {
		parts = append(parts, in.End.UTC().Format("Jan 2 15:04:05 UTC"))
	}
	if in.File != "" {
		parts = append(parts, in.File)
	}
	return strings.Join(parts, ", ")
}
