package web

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

// The drawing's measures, in pixels. Its text has a fixed pitch.
const (
	boxHeight, boxGap, headingHeight = 44, 12, 24
	charWidth, boxPadding            = 7.3, 10
)

// columns says where the roles, what they wait on, and its holders stand.
var columns = [3]struct{ x, width float64 }{{0, 250}, {340, 380}, {810, 300}}

// A waitDrawing shows who waits, on what, and who holds that up.
type waitDrawing struct {
	Height float64
	Boxes  []*waitBox
	Arrows []*waitArrow

	rows [len(columns)]int
}

type waitBox struct {
	X, Y, Width  float64
	Name, Detail string // cut to fit
	Title        string // both in full
	Link, Color  string
	Idle         bool

	Count string // of the goroutines that wait for it

	key        string
	goroutines float64
}

type waitArrow struct {
	Path, Head string
	Width      float64
	Color      string
	Idle       bool

	from, to   *waitBox
	goroutines float64
}

// drawWaits returns nil if no goroutine waits. Those with work in hand come first.
func drawWaits(waits []diagnose.Wait, findings []*findingView) *waitDrawing {
	if len(waits) == 0 {
		return nil
	}
	d := new(waitDrawing)
	for _, idle := range []bool{false, true} {
		for _, w := range waits {
			if (w.Account == "") == idle {
				d.add(w, findings)
			}
		}
	}
	for _, a := range d.Arrows {
		a.route()
	}
	d.Height = headingHeight + float64(slices.Max(d.rows[:]))*(boxHeight+boxGap)
	return d
}

func (d *waitDrawing) add(w diagnose.Wait, findings []*findingView) {
	where := fmt.Sprintf("%s in %s (%s)", w.Reason, report.BriefFunction(w.Function), path.Base(w.Position))
	role, on := d.box(0, w.Role, ""), (*waitBox)(nil)
	if w.Account == "" {
		on = d.box(1, "work, in "+w.Function, where)
		on.Idle = true
		d.arrow(role, on, on).carry(w.Goroutines)
		return
	}
	on = d.box(1, words.Cause(w.Account)+": "+w.On, where)
	var holders *diagnose.Holders
	if i := slices.IndexFunc(findings, func(f *findingView) bool { return f.Cause == w.Account && f.Subject == w.On }); i >= 0 {
		on.Link, on.Color, holders = findings[i].ID, findings[i].Color, findings[i].Seen.Holders
	}
	d.arrow(role, on, on).carry(w.Goroutines)
	// What holds a wait up stands beside it.
	d.rows[2] = max(d.rows[2], int((on.Y-headingHeight)/(boxHeight+boxGap)))
	switch {
	case w.HeldUpBy != "":
		d.arrow(on, d.box(2, w.HeldUpBy, doing(holders)), on)
	case w.Account == diagnose.IO && w.Reason != evidence.ReasonSleep:
		d.arrow(on, d.box(2, "outside the process", ""), on)
	}
}

// doing says what holders do for most of their time.
func doing(h *diagnose.Holders) string {
	switch {
	case h != nil && h.Asleep > h.OnCPU && len(h.Sleeping) > 0:
		return "asleep in " + h.Sleeping[0].Name
	case h != nil && len(h.Running) > 0:
		return "on the CPU in " + h.Running[0].Name
	}
	return ""
}

// box returns the box with a name in a column, and adds it if it is new.
func (d *waitDrawing) box(column int, name, detail string) *waitBox {
	c, key := columns[column], fmt.Sprint(column, name)
	if column == 2 { // one role may do different things under different locks
		key += detail
	}
	if i := slices.IndexFunc(d.Boxes, func(b *waitBox) bool { return b.key == key }); i >= 0 {
		return d.Boxes[i]
	}
	b := &waitBox{
		X: c.x, Y: headingHeight + float64(d.rows[column])*(boxHeight+boxGap), Width: c.width, Color: "muted", key: key,
		Name: shorten(name, c.width), Detail: shorten(detail, c.width), Title: strings.TrimSpace(name + "\n" + detail),
	}
	d.rows[column]++
	d.Boxes = append(d.Boxes, b)
	return b
}

// shorten cuts the middle out of a text that is too long for a box.
func shorten(s string, width float64) string {
	runes, room := []rune(s), int((width-2*boxPadding)/charWidth)
	if len(runes) <= room {
		return s
	}
	return string(runes[:room/2]) + "…" + string(runes[len(runes)-(room-1)/2:])
}

// arrow returns the arrow between two boxes, and adds it in the style of a third if it is new.
func (d *waitDrawing) arrow(from, to, like *waitBox) *waitArrow {
	i := slices.IndexFunc(d.Arrows, func(a *waitArrow) bool { return a.from == from && a.to == to })
	if i < 0 {
		i, d.Arrows = len(d.Arrows), append(d.Arrows, &waitArrow{from: from, to: to, Color: like.Color, Idle: like.Idle})
	}
	return d.Arrows[i]
}

func (a *waitArrow) carry(goroutines float64) {
	a.goroutines, a.to.goroutines = a.goroutines+goroutines, a.to.goroutines+goroutines
	a.to.Count = text.ShortCount(text.Significant(a.to.goroutines, 2))
}

func (a *waitArrow) route() {
	const head, widest = 9, 7
	x1, y1, x2, y2 := a.from.X+a.from.Width, a.from.Y+boxHeight/2, a.to.X-head, a.to.Y+boxHeight/2
	a.Path = fmt.Sprintf("M%g %gC%g %g %g %g %g %g", x1, y1, x1+30, y1, x1+20, y2, x2, y2)
	a.Head = fmt.Sprintf("M%g %gl%d 6l-%d 6z", x2, y2-6, head, head)
	if a.Width = 1.5; !a.Idle {
		a.Width = math.Round(min(2+math.Log2(1+a.goroutines), widest))
	}
}
