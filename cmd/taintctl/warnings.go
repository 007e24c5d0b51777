package main

import (
	"io"
	"slices"
	"sync"

	"github.com/taintctl/taintctl/internal/report"
)

// warnings prints the API server's warnings as whole lines, each once, and never over the TUI.
type warnings struct {
	out io.Writer

	mu      sync.Mutex
	texts   []string
	printed int
	held    bool
}

// HandleWarningHeader implements rest.WarningHandler.
func (w *warnings) HandleWarningHeader(code int, _, text string) {
	// A policy that names the node would otherwise warn once for each of a thousand.
	const most, miscellaneous = 10, 299
	w.mu.Lock()
	defer w.mu.Unlock()
	if code == miscellaneous && text != "" && len(w.texts) < most && !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
		w.print()
	}
}

// hold keeps warnings back, or lets them out again.
func (w *warnings) hold(held bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = held
	w.print()
}

func (w *warnings) print() {
	for ; !w.held && w.printed < len(w.texts); w.printed++ {
		_ = report.Write(w.out, []report.Line{{Head: "warning from the API server: ", Text: report.Clean(w.texts[w.printed])}})
	}
}
