package collect

import (
	"strings"
	"testing"
	"time"
)

func TestWithoutTeardown(t *testing.T) {
	const round = 10
	// An epoch is parallel (p) or serial (s). The bar stands where the round ends.
	for _, timeline := range []string{
		"ssspppppppppppppp|",
		"ssspppppppppppppp|sss",
		"spsssssssssssssssspppppppppp|ssssssssssssssss",
		"ppppppppppppppppssssssssss|", // a serial benchmark with a parallel set-up
		"pppppppssspppppppsss|",       // one with a serial part
		"sssssssssssss|",
	} {
		var epochs []*epoch
		for _, kind := range strings.Replace(timeline, "|", "", 1) {
			epochs = append(epochs, &epoch{wall: time.Second, parallel: int64(strings.Count(string(kind), "p"))})
		}
		if got, want := len(withoutTeardown(epochs, round*time.Second)), strings.Index(timeline, "|"); got != want {
			t.Errorf("%s: the round ends after %d epochs, want %d", timeline, got, want)
		}
	}
}
