package main

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// goesToFile reports whether a stream goes to a file. A pipe may end on the screen, as through tee.
func goesToFile(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	if !ok || isTerminal(file) {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0
}

// usesTUI reports whether the TUI is wanted, and has a terminal.
func (d *display) usesTUI() bool {
	return d.useTUI && !d.json && isTerminal(d.in) && isTerminal(d.out) && os.Getenv("TERM") != "dumb"
}

// checkConfirmable refuses a change that nobody has confirmed and nobody can.
func (d *display) checkConfirmable() error {
	switch {
	case d.confirmed:
		return nil
	case !isTerminal(d.in):
		return usagef("stdin is not a terminal, so there is nobody to confirm: pass --yes to go ahead without asking")
	case !d.usesTUI() && goesToFile(d.err.out):
		return usagef("stderr goes to a file, so nobody would see the question: pipe it through tee, or pass --yes to go ahead without asking")
	default:
		return nil
	}
}

// ask puts a question to the operator. Only y or yes, with Enter, agrees.
func (a *app) ask(question string) bool {
	fmt.Fprintf(a.err, "\n%s [y/N] ", question)
	answer, err := bufio.NewReader(a.in).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}

func noTUIFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-tui", false, "print plain lines, even on a terminal")
}
