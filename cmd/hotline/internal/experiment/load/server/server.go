// Package server starts the server that a sweep loads, and makes sure that it ends.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
)

// A Command says how to start a server.
type Command struct {
	Path, Dir string
	Args      []string
	Env       []string // added to hotline's own environment
}

// Name returns the program's name. Its arguments may hold credentials.
func (c Command) Name() string { return filepath.Base(c.Path) }

// A Server is a process that hotline started, with those that it starts in turn.
type Server struct {
	name    string
	process *os.Process
	log     *log
	exited  chan struct{}
	err     error // valid after exited
}

// Start starts a server, with GOMAXPROCS set to procs if that is positive. The
// caller must call [Server.Stop].
func (c Command) Start(procs int) (*Server, error) {
	log, err := newLog()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = c.Dir, log.appender, log.appender, attributes()
	if cmd.Env = append(cmd.Environ(), c.Env...); procs > 0 {
		cmd.Env = append(cmd.Env, "GOMAXPROCS="+strconv.Itoa(procs))
	}
	s := &Server{name: c.Name(), log: log, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			s.err = cmd.Wait()
			close(s.exited)
		}
	}()
	if err := <-started; err != nil {
		log.close()
		return nil, err
	}
	s.process = cmd.Process
	return s, nil
}

// PID returns the ID of the process that was started.
func (s *Server) PID() int { return s.process.Pid }

// Exited is closed when that process has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Err returns nil while the server runs, and then how it ended.
func (s *Server) Err() error {
	select {
	case <-s.exited:
		return fmt.Errorf("%s ended (%w)", s.name, cmp.Or(s.err, errors.New("exit status 0")))
	default:
		return nil
	}
}

// Output returns the last whole lines that the server has printed.
func (s *Server) Output() string { return s.log.tail() }

// Stop asks the server to exit, kills what is left of it after a few seconds,
// and waits for its end.
func (s *Server) Stop() {
	end(s.process)
	<-s.exited
	s.log.close()
}
