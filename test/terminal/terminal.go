// Package terminal is a real pseudo-terminal with an emulated screen, for tests and for the README's picture.
package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"
)

// Colours are a terminal's own two, which it reports when asked.
type Colours struct{ Text, Background color.RGBA }

// Dark is a terminal with light text.
func Dark() Colours {
	return Colours{color.RGBA{0xdd, 0xe3, 0xec, 0xff}, color.RGBA{0x14, 0x18, 0x1f, 0xff}}
}

// Light is a terminal with dark text.
func Light() Colours {
	return Colours{color.RGBA{0x1f, 0x23, 0x28, 0xff}, color.RGBA{0xff, 0xff, 0xff, 0xff}}
}

// Terminal shows what a program writes to TTY, and types into it.
type Terminal struct {
	// TTY is the program's end.
	TTY *os.File

	master  *os.File
	colours Colours
	modes   *term.State
	// flow is held while the terminal is frozen.
	flow   sync.Mutex
	hungUp atomic.Bool

	mu     sync.Mutex
	screen *vt.Emulator
	output []byte
}

// Open returns a terminal of that size, which the caller must close.
func Open(width, height int, colours Colours) (*Terminal, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("opening a pseudo-terminal: %w", err)
	}
	t := &Terminal{TTY: tty, master: master, colours: colours, screen: vt.NewEmulator(width, height)}
	t.screen.SetForegroundColor(colours.Text)
	t.screen.SetBackgroundColor(colours.Background)
	t.modes, err = term.GetState(int(master.Fd()))
	if err == nil {
		// Only a blocking write holds up the terminal's other writers, which Freeze relies on.
		err = errors.Join(t.Resize(width, height), syscall.SetNonblock(int(tty.Fd()), false))
	}
	if err != nil {
		return nil, errors.Join(err, tty.Close(), master.Close())
	}
	// The screen's answers to queries go back to the program.
	go func() { _, _ = io.Copy(master, t.screen) }()
	go t.display()
	return t, nil
}

func (t *Terminal) display() {
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		_ = t.master.Close()
	}()
	buf := make([]byte, 32<<10)
	for {
		n, err := t.master.Read(buf)
		if err != nil || t.hungUp.Load() {
			_ = t.screen.InputPipe().(io.Closer).Close()
			return
		}
		text := bytes.ReplaceAll(buf[:n], []byte{0}, nil)
		t.flow.Lock()
		t.mu.Lock()
		t.output = append(t.output, text...)
		_, _ = t.screen.Write(text)
		t.mu.Unlock()
		t.flow.Unlock()
	}
}

// Close lets go of the terminal, which lasts until its programs have too.
func (t *Terminal) Close() error { return t.TTY.Close() }

// Start runs a command with this as its controlling terminal.
func (t *Terminal) Start(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.TTY, t.TTY, t.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return cmd.Start()
}

// Type sends keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.master.WriteString(keys)
	return err
}

// Resize changes the size, as dragging the window would.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Resize(width, height)
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}) //nolint:gosec // Sizes are small.
}

// Freeze makes every write to the terminal block, as a stalled SSH connection does, until thaw is called.
func (t *Terminal) Freeze() (thaw func()) {
	t.flow.Lock()
	// NULs fill the kernel's buffer, so that the very next write blocks. They are not displayed.
	go func() { _, _ = t.TTY.Write(make([]byte, 1<<20)) }()
	// The kernel cannot be asked whether it is full, and takes microseconds.
	time.Sleep(100 * time.Millisecond)
	return sync.OnceFunc(t.flow.Unlock)
}

// HangUp takes the terminal away from its programs, as closing the window does.
func (t *Terminal) HangUp() error {
	t.hungUp.Store(true)
	// Only its reader can close the master, and a write wakes it.
	_, err := t.TTY.Write([]byte{0})
	if errors.Is(err, syscall.EIO) {
		return nil
	}
	return err
}

// Text is what is on the screen.
func (t *Terminal) Text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.String()
}

// Output is all that programs have written, escape sequences included.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.output)
}

// Cooked reports whether the terminal's modes are as they were at first.
func (t *Terminal) Cooked() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	modes, err := term.GetState(int(t.master.Fd()))
	return err == nil && *modes == *t.modes
}

// Restored reports whether the terminal is fit for a shell: cooked, on its main screen, with a cursor.
func (t *Terminal) Restored() bool {
	cooked := t.Cooked()
	t.mu.Lock()
	defer t.mu.Unlock()
	return cooked && !t.screen.IsAltScreen() && !t.screen.CursorHidden()
}

// Await waits until the screen shows all the texts at once.
func (t *Terminal) Await(ctx context.Context, texts ...string) error {
	for {
		screen, missing := t.Text(), ""
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				missing = text
			}
		}
		if missing == "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the screen never showed %q: %w\n%s", missing, ctx.Err(), screen)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
