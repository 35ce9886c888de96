package page_test

import (
	"bytes"
	"fmt"
	"html/template"
	"math"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/page"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/pagetest"
)

const markup = `</title></svg><b id="injected">&amp;`

func chart(points ...page.Point) page.Chart {
	return page.Chart{
		XLabel: markup, YLabel: "speed-up",
		XTicks: []page.Tick{{At: 1, Label: "1"}, {At: 2, Label: "2"}, {At: 4, Label: "4"}},
		YTick:  func(y float64) string { return fmt.Sprint(y) },
		Lines:  []page.Line{{Name: markup, Color: page.SeriesColor(0), Stroke: "solid", Dots: true, Points: points}},
	}
}

func TestChartHasOnlyFiniteCoordinates(t *testing.T) {
	for _, points := range [][]page.Point{nil, {{X: 1}}, {{X: 1, Y: 1, High: math.Inf(1)}}, {{X: 2, Y: math.Inf(1)}}} {
		html, err := chart(points...).HTML()
		if s := string(html); err != nil || strings.Contains(s, "NaN") || strings.Contains(s, "Inf") || !strings.Contains(s, "<polyline") {
			t.Errorf("%v gave %v:\n%s", points, err, html)
		}
	}
}

func TestInBrowser(t *testing.T) {
	b := pagetest.Start(t)
	var html bytes.Buffer
	err := page.Write(&html, page.Page{
		Title:  markup,
		Body:   template.Must(template.New("").Parse(`{{.HTML}}`)),
		Data:   chart(page.Point{X: 1, Y: 1}, page.Point{X: 4, Y: 3.5, Low: 3, High: 4, Label: markup}),
		Script: "document.body.dataset.ran = 'yes';\r\n",
	})
	if err != nil {
		t.Fatal(err)
	}
	b.Open(html.Bytes())
	if got := b.Eval("[document.body.dataset.ran, document.getElementById('injected'), document.title]"); got != "yes,,"+markup+" · hotline" {
		t.Errorf("script, injected element and title: %s", got)
	}
	if got := b.Texts(`.chart text[x="48"]`); got != "0|1|2|3|4" {
		t.Errorf("Y axis: %s", got)
	}
	if got := b.Eval("getComputedStyle(document.querySelector('.dot')).fill"); got != "rgb(217, 83, 30)" {
		t.Errorf("a point's colour is %s", got)
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.Eval(background)
	b.Prefer("dark")
	dark := b.Eval(background)
	b.Click("#theme")
	if switched := b.Eval(background); light == dark || switched != light {
		t.Errorf("backgrounds: light %s, dark %s, dark and switched %s", light, dark, switched)
	}
}
