package stats

import (
	"math"
	"testing"
)

func TestStudentT(t *testing.T) {
	for df, want := range map[int]float64{1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042} {
		if got := StudentT(df, 0.05); math.Abs(got-want) > 0.001 {
			t.Errorf("StudentT(%d, 0.05) = %v, want %v", df, got, want)
		}
	}
}

func TestSummarize(t *testing.T) {
	if e := Summarize([]float64{2, 2.02, 1.98, 2.01, 40}, 0.05); e.Low < 1.9 || e.High > 2.1 || e.Vague(1.2) != "" {
		t.Errorf("one wild value in five gave %+v", e)
	}
	for _, values := range [][]float64{nil, {2}, {1, 2, 3}} {
		if e := Summarize(values, 0.05); e.Vague(1.2) == "" {
			t.Errorf("%v gave %+v, which is not called vague", values, e)
		}
	}
}

func TestQuantile(t *testing.T) {
	var values []int
	for v := 100; v > 0; v-- {
		values = append(values, v)
	}
	for q, want := range map[float64]int{0: 1, 0.07: 7, 0.5: 50, 0.99: 99, 0.991: 100, 1: 100} {
		if got := Quantile(values, q); got != want || values[0] != 100 {
			t.Errorf("Quantile(%v) = %d, want %d, with the values left in their order", q, got, want)
		}
	}
	if none, two := Median(nil), Median([]float64{3, 1}); none != 0 || two != 2 {
		t.Errorf("the medians are %v and %v, want 0 and 2", none, two)
	}
}

func TestWilson(t *testing.T) {
	for _, c := range [][4]float64{{0, 0, 0, 1}, {0, 10, 0, 0.2775}, {50, 100, 0.4038, 0.5962}} {
		if low, high := Wilson(c[0], c[1], 0.05); math.Abs(low-c[2])+math.Abs(high-c[3]) > 0.001 {
			t.Errorf("%v of %v gives %v to %v, want %v", c[0], c[1], low, high, c[2:])
		}
	}
}
