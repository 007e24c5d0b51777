package tui

import (
	"image/color"

	"charm.land/lipgloss/v2"

	"github.com/taintctl/taintctl/report"
)

// ink is a way to draw text. All text reaches the screen through one, which is what makes it safe.
type ink struct{ style lipgloss.Style }

func (i ink) of(text string) string {
	text = report.Clean(text)
	if text == "" {
		return ""
	}
	return i.style.Render(text)
}

func (i ink) bold() ink { return ink{i.style.Bold(true)} }

func (i ink) on(background color.Color) ink { return ink{i.style.Background(background)} }

// badge stands out without colour too.
func (i ink) badge(text string) string {
	return ink{i.style.Bold(true).Reverse(true)}.of(" " + text + " ")
}

// theme gives each meaning its ink. No meaning rests on colour alone.
type theme struct {
	plain, dim, rule        ink
	accent, good, warn, bad ink
	soft, hard              ink
	// band is the background that sets the keys apart.
	band color.Color
}

func coloured(c color.Color) ink { return ink{lipgloss.NewStyle().Foreground(c)} }

// basicTheme borrows the terminal's own palette, which suits its background whatever that is.
// It serves until the terminal says what its background is, which some never do.
func basicTheme() *theme {
	faint := ink{lipgloss.NewStyle().Faint(true)}
	return &theme{
		dim: faint, rule: faint, band: lipgloss.NoColor{},
		accent: coloured(lipgloss.Cyan), good: coloured(lipgloss.Green), warn: coloured(lipgloss.Yellow), bad: coloured(lipgloss.Red),
		soft: coloured(lipgloss.Cyan), hard: coloured(lipgloss.Magenta),
	}
}

func darkTheme() *theme {
	return &theme{
		dim: rgb("#8f99a8"), rule: rgb("#4b5463"), band: lipgloss.Color("#2a313c"),
		accent: rgb("#6cb6ff"), good: rgb("#6bd089"), warn: rgb("#f0c05a"), bad: rgb("#ff7b7b"),
		soft: rgb("#63d3d3"), hard: rgb("#c9a0ff"),
	}
}

func lightTheme() *theme {
	return &theme{
		dim: rgb("#5f6875"), rule: rgb("#b4bcc7"), band: lipgloss.Color("#e9edf2"),
		accent: rgb("#0a5fc4"), good: rgb("#17752f"), warn: rgb("#8f5d00"), bad: rgb("#c4202c"),
		soft: rgb("#0b7580"), hard: rgb("#7340cc"),
	}
}

func rgb(hex string) ink { return coloured(lipgloss.Color(hex)) }

func (t *theme) tone(tone report.Tone) ink {
	switch tone {
	case report.Label:
		return t.dim
	case report.Good:
		return t.good
	case report.Warn:
		return t.warn
	case report.Bad:
		return t.bad
	default:
		return t.plain
	}
}
