package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// canDraw reports whether there is a terminal for the TUI.
func (a *app) canDraw() bool {
	return isTerminal(a.in) && isTerminal(a.out) && os.Getenv("TERM") != "dumb"
}

// mayAsk refuses a change that nobody has confirmed and nobody can.
func (a *app) mayAsk(confirmed bool) error {
	if confirmed || isTerminal(a.in) {
		return nil
	}
	return usagef("stdin is not a terminal, so there is nobody to confirm: pass --yes to go ahead without asking")
}

// ask puts a question to the operator. Only y or yes, with Enter, agrees.
func (a *app) ask(question string) bool {
	fmt.Fprintf(a.err, "\n%s [y/N] ", question)
	answer, err := bufio.NewReader(a.in).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}
