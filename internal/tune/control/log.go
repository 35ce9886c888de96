package control

import (
	"context"
	"log/slog"
)

// Log records a decision, if it is one. was is the setting held before it.
// Trials that change nothing are frequent, and logged at the debug level.
func (d Decision) Log(ctx context.Context, log *slog.Logger, was int) {
	level, message, to := slog.LevelInfo, "GOMAXPROCS changed", d.Held
	switch d.Event {
	case "":
		return
	case Try:
		level, message, to = slog.LevelDebug, "GOMAXPROCS trial", d.Procs
	case Undo:
		level, message = slog.LevelDebug, "GOMAXPROCS trial taken back"
	}
	log.Log(ctx, level, message, "from", was, "to", to, "event", string(d.Event), "reason", d.Reason)
}
