package evidence

import (
	"errors"
	"fmt"
	"reflect"
)

// maxLineSize is above any real machine's cache line.
const maxLineSize = 1024

// maxModelCores is above what the model engine can run.
const maxModelCores = 1024

// validate checks every index in a recording, so that its readers need not.
func (r *Recording) validate() error {
	if r.Engine == "" || len(r.Runs) == 0 {
		return errors.New("it holds no run")
	}
	for i, run := range r.Runs {
		if run == nil {
			return fmt.Errorf("run %d is missing", i)
		}
		if err := run.validate(); err != nil {
			return fmt.Errorf("run %d: %w", i, err)
		}
	}
	return nil
}

func (r *Run) validate() error {
	for _, stack := range r.Stacks {
		for _, frame := range stack {
			if !inRange(frame, len(r.Frames)) {
				return fmt.Errorf("a stack refers to frame %d of %d", frame, len(r.Frames))
			}
		}
	}
	if r.Scaling != nil && len(r.Scaling.Points) < 2 {
		return errors.New("its timing has fewer than two points")
	}
	if m := r.Model; m != nil && m.Hardware != nil {
		if err := m.Hardware.Check(); err != nil {
			return err
		} else if r.CPUs < 1 || r.CPUs > maxModelCores {
			return fmt.Errorf("a model of %d cores", r.CPUs)
		}
	}
	if !inRange(r.LineSize, maxLineSize+1) {
		return fmt.Errorf("a cache line of %d bytes", r.LineSize)
	}
	for _, line := range r.Lines {
		for _, p := range line.Parties {
			if !inRange(p.Offset, r.LineSize) || !inRange(p.Size, maxLineSize+1) || !inRange(p.Guard, len(r.Locks)+1) {
				return errors.New("a party lies outside its line, or refers to a missing lock")
			}
		}
		for _, c := range line.Conflicts {
			if !inRange(c.Writer, len(line.Parties)) || !inRange(c.Victim, len(line.Parties)) {
				return errors.New("a conflict refers to a missing party")
			}
		}
	}
	if c := r.Census; c != nil {
		for _, moment := range c.Moments {
			for _, g := range moment {
				if !inRange(g.Wait, len(c.Waits)) || g.Goroutines < 0 {
					return errors.New("a look at the goroutines refers to a missing wait")
				}
			}
		}
	}
	var err error
	eachStackID(reflect.ValueOf(r), func(id int) {
		if err == nil && !inRange(id, len(r.Stacks)) {
			err = fmt.Errorf("a reference to stack %d of %d", id, len(r.Stacks))
		}
	})
	return err
}

// eachStackID finds every StackID by reflection, so that a new kind of evidence
// cannot be forgotten.
func eachStackID(v reflect.Value, visit func(id int)) {
	switch v.Kind() {
	case reflect.Int:
		if v.Type() == reflect.TypeFor[StackID]() {
			visit(int(v.Int()))
		}
	case reflect.Pointer:
		eachStackID(v.Elem(), visit)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[Symbols]() { // most of a recording, and it has none
			return
		}
		for i := range v.NumField() {
			eachStackID(v.Field(i), visit)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			eachStackID(v.Index(i), visit)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			eachStackID(key, visit)
			eachStackID(value, visit)
		}
	}
}

func inRange(i, n int) bool { return 0 <= i && i < n }
