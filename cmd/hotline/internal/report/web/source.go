package web

import (
	"go/scanner"
	"go/token"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	contextLines = 3
	maxLineBytes = 300 // generated code has lines of megabytes
	maxSites     = 12
)

// An excerpt is the lines of one file around a finding's parties.
type excerpt struct {
	File  string
	Lines []sourceLine
}

type sourceLine struct {
	Number int
	Gap    bool    // lines are left out before it
	Share  float64 // of CPU time, with its callees
	Spans  []span
	Marks  []mark
}

// A span is a piece of source, with a class if it is coloured.
type span struct{ Class, Text string }

// A mark says what a party does on a line.
type mark struct{ Access, Name string }

// excerpts annotates the recorded source around a finding's parties.
func excerpts(rec *evidence.Recording, run *evidence.Run, f *diagnose.Finding) []excerpt {
	var files []string
	marks := map[string]map[int][]mark{}
	add := func(p diagnose.Party, position string, m mark) {
		if position == "" || int(p.Stack) >= len(run.Stacks) {
			return
		}
		frame, ok := run.Find(p.Stack, func(f evidence.Frame) bool { return f.Position() == position })
		if _, recorded := rec.Sources[frame.File][frame.Line]; !ok || !recorded {
			return
		}
		if marks[frame.File] == nil {
			files, marks[frame.File] = append(files, frame.File), map[int][]mark{}
		}
		if !slices.Contains(marks[frame.File][frame.Line], m) {
			marks[frame.File][frame.Line] = append(marks[frame.File][frame.Line], m)
		}
	}
	for _, p := range f.Parties[:min(len(f.Parties), maxSites)] {
		m := mark{p.Access, p.Name}
		if p.Name == p.Function {
			m.Name = ""
		}
		add(p, p.Position, m)
		if p.Caller != nil {
			add(p, p.Caller.Position, mark{"calls", p.Function})
		}
	}
	var all []excerpt
	for _, file := range files {
		all = append(all, annotate(file, rec.Sources[file], marks[file], lineShares(run, file)))
	}
	return all
}

func annotate(file string, source map[int]string, marks map[int][]mark, shares map[int]float64) excerpt {
	wanted := map[int]bool{}
	for n := range marks {
		for i := -contextLines; i <= contextLines; i++ {
			if _, ok := source[n+i]; ok {
				wanted[n+i] = true
			}
		}
	}
	e := excerpt{File: file}
	for i, n := range slices.Sorted(maps.Keys(wanted)) {
		text := source[n]
		if len(text) > maxLineBytes {
			text = strings.ToValidUTF8(text[:maxLineBytes], "") + "…"
		}
		e.Lines = append(e.Lines, sourceLine{n, i > 0 && !wanted[n-1], shares[n], highlight(text), marks[n]})
	}
	return e
}

// lineShares returns the share of CPU time in which each line of a file was on
// the stack. Shares too small to mean anything are left out.
func lineShares(run *evidence.Run, file string) map[int]float64 {
	inFile := make([]bool, len(run.Frames))
	for i, f := range run.Frames {
		inFile[i] = f.File == file
	}
	times := map[int]time.Duration{}
	var lines []int
	for _, s := range run.Profile.Samples {
		lines = lines[:0]
		for _, i := range run.Stacks[s.Stack] {
			if inFile[i] && !slices.Contains(lines, run.Frames[i].Line) { // once, however it recurses
				lines = append(lines, run.Frames[i].Line)
				times[run.Frames[i].Line] += s.Time
			}
		}
	}
	_, total := run.Profile.Sampled()
	total = max(total, run.Profile.CPU)
	shares := map[int]float64{}
	for line, t := range times {
		if t > total/1000 {
			shares[line] = float64(t) / float64(total)
		}
	}
	return shares
}

// highlight splits a line of Go into spans that together are the line.
func highlight(line string) []span {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(line))
	s.Init(file, []byte(line), nil, scanner.ScanComments)
	var spans []span
	done := 0
	for {
		pos, tok, text := s.Scan()
		class := ""
		switch {
		case tok == token.EOF:
			return append(spans, span{Text: line[done:]})
		case tok.IsKeyword():
			class = "keyword"
		case tok == token.COMMENT:
			class = "comment"
		case tok.IsLiteral() && tok != token.IDENT:
			class = "literal"
		}
		// The scanner drops carriage returns from a token's text.
		if at := file.Offset(pos); class != "" && at >= done && strings.HasPrefix(line[at:], text) {
			spans = append(spans, span{Text: line[done:at]}, span{class, text})
			done = at + len(text)
		}
	}
}
