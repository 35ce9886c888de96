package server

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// A log is emptied when it is found to be over maxLog, and its last tailSize bytes are kept.
	maxLog    = 4 << 20
	tailSize  = 2 << 10
	trimEvery = 20 * time.Millisecond
)

// A log takes a server's output. It is a file, because a pipe that the busy
// generator was slow to read would hold the server up.
type log struct {
	file     *os.File
	appender *os.File // the server's; it follows the file's end when that moves back
	stop     chan struct{}

	mu      sync.Mutex
	earlier []byte // the end of what was trimmed
}

func newLog() (*log, error) {
	file, err := os.CreateTemp("", "hotline-server")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) // Windows refuses, and has it removed by close
	appender, err := os.OpenFile(file.Name(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l := &log{file: file, appender: appender, stop: make(chan struct{})}
	go func() {
		for tick := time.Tick(trimEvery); ; {
			select {
			case <-tick:
				l.trim()
			case <-l.stop:
				return
			}
		}
	}()
	return l, nil
}

func (l *log) trim() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size() > maxLog {
		l.earlier = l.end()
		_ = l.file.Truncate(0) // the next tick tries again
	}
}

func (l *log) size() int64 {
	size, _ := l.file.Seek(0, io.SeekEnd) // zero once it is closed
	return size
}

// end returns up to tailSize of the last bytes.
func (l *log) end() []byte {
	data, _ := io.ReadAll(io.NewSectionReader(l.file, max(0, l.size()-tailSize), tailSize)) // a part will do
	data = append(bytes.Clone(l.earlier), data...)
	return data[max(0, len(data)-tailSize):]
}

// tail returns the last whole lines.
func (l *log) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := string(l.end())
	if len(text) == tailSize {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}

func (l *log) close() {
	close(l.stop)
	l.appender.Close()
	l.file.Close()
	if runtime.GOOS == "windows" {
		os.Remove(l.file.Name())
	}
}
