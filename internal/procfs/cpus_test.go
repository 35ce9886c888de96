package procfs

import (
	"testing"
	"testing/fstest"
)

func TestMachineOn(t *testing.T) {
	stat := "cpu  9 9 9 9 9 9 9 9\ncpu0 1 0 0 1 0 0 0 1\ncpu1 10 0 0 20 0 0 2 3\ncpu10 100 0 0 200 0 0 0 30\nintr 1\n"
	got, err := New(fstest.MapFS{"stat": {Data: []byte(stat)}}).MachineOn([]int{1, 5, 10})
	if want := (Machine{2, 112 * tick, 220 * tick, 33 * tick, 2 * tick}); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}
