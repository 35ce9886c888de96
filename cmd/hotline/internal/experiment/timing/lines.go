package timing

import "bytes"

// maxLine is the most of a line that is kept. A result can follow a
// benchmark's own unterminated output, so a longer line loses its middle.
const maxLine = 8 << 10

// A lineWriter calls emit for each line written to it, without its ending.
type lineWriter struct {
	emit    func(line string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for chunk := range bytes.Lines(p) {
		w.partial = append(w.partial, chunk...)
		if n := len(w.partial); n > maxLine {
			w.partial = append(w.partial[:maxLine/2], w.partial[n-maxLine/2:]...)
		}
		if chunk[len(chunk)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

// flush emits an unterminated last line.
func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.emit(string(bytes.TrimRight(w.partial, "\r\n")))
		w.partial = w.partial[:0]
	}
}
