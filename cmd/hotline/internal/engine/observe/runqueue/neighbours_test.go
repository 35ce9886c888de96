package runqueue

import (
	"fmt"
	"os"
	"reflect"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
)

func TestNeighbours(t *testing.T) {
	files := fstest.MapFS{"stat": {}}
	set := func(pid int, name, cpus string, started, ticks int) {
		files[fmt.Sprint(pid, "/stat")] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d (%s) S 1 7 7 0 -1 0 0 0 0 0 %d 0 0 0 20 0 1 0 %d\n", pid, name, ticks, started)}
		files[fmt.Sprint(pid, "/task/", pid, "/status")] = &fstest.MapFile{Data: []byte("Cpus_allowed_list:\t" + cpus + "\n")}
	}
	self := os.Getpid()
	target, busy, idle, far, reused, young := self+1, self+2, self+3, self+4, self+5, self+6
	set(busy, "backup", "1-3", 1, 5000)
	set(idle, "sshd", "0-3", 1, 9000)
	set(reused, "old", "0-3", 1, 9000)
	proc := procfs.New(files)
	before := proc.Census()

	set(self, "hotline", "0-3", 2, 900)
	set(target, "web", "0-1", 2, 900)
	set(far, "pinned", "2-3", 2, 900)
	set(busy, "backup", "1-3", 1, 5200)
	set(reused, "gzip", "0-3", 2, 100)
	set(young, "cc1", "0", 2, 300)
	want := []evidence.Neighbour{
		{Name: "cc1", PID: young, CPU: 3 * time.Second},
		{Name: "backup", PID: busy, CPU: 2 * time.Second},
		{Name: "gzip", PID: reused, CPU: time.Second},
	}
	if got := neighbours(proc, before, target, []int{0, 1}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if got := neighbours(proc, nil, target, []int{0, 1}); got != nil {
		t.Errorf("with no first census, got %+v", got)
	}
}
