package watch

import (
	"errors"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
)

// What is known of a program and its goroutines only grows. So its decoded code is
// trimmed every trimAfter, and it is opened afresh every renewAfter.
const trimAfter, renewAfter = 15 * time.Second, 20 * time.Minute

// A process is one that is being watched.
type process struct {
	candidate
	program *program
	light   *engine.Light // nil once it is no longer watched
	looks   int           // in this window
	history history
}

func (p *process) attach(all programs) error {
	program, err := all.open(p.candidate)
	if err != nil {
		return err
	}
	p.program = program
	if p.light, err = engine.AttachLightly(program.Program, p.pid, p.name); err == nil && !p.isCurrent() {
		err = errors.New("it has ended, or runs another program")
	}
	if err != nil {
		p.detach(all)
	}
	return err
}

func (p *process) detach(all programs) {
	if p.light != nil {
		p.light.Close()
	}
	if p.program != nil {
		all.release(p.program)
	}
	p.light, p.program = nil, nil
}

// renew attaches afresh if that is due.
func (p *process) renew(all programs) error {
	if time.Since(p.program.trimmed) > trimAfter {
		p.program.Trim()
		p.program.trimmed = time.Now()
	}
	if !p.program.isOld() && !p.light.Outdated() {
		return nil
	}
	p.detach(all)
	return p.attach(all)
}

// programs lets the processes of one executable share it.
type programs map[fileID]*program

type program struct {
	*sample.Program
	id              fileID
	opened, trimmed time.Time
	users           int
}

func (p *program) isOld() bool { return time.Since(p.opened) > renewAfter }

func (all programs) open(c candidate) (*program, error) {
	p := all[c.file]
	if p == nil || p.isOld() {
		opened, err := sample.OpenLightly(c.executable)
		if err != nil {
			return nil, err
		}
		p = &program{Program: opened, id: c.file, opened: time.Now()}
		if !c.isCurrent() { // the file may be another, and must not be shared
			p.Close()
			return nil, errors.New("it has ended, or runs another program")
		}
		all[c.file] = p
	}
	p.users++
	return p, nil
}

func (all programs) release(p *program) {
	if p.users--; p.users > 0 {
		return
	}
	if p.Close(); all[p.id] == p {
		delete(all, p.id)
	}
}
