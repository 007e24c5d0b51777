package tui

import (
	"image/color"

	"charm.land/lipgloss/v2"

	"github.com/taintctl/taintctl/internal/report"
)

// ink is a way to draw text. All text reaches the screen through one, which is what makes it safe.
type ink struct{ style lipgloss.Style }

func (i ink) of(text string) string {
	if text = report.Clean(text); text == "" {
		return ""
	}
	return i.style.Render(text)
}

func (i ink) bold() ink { return ink{i.style.Bold(true)} }

// badge stands out without colour too.
func (i ink) badge(text string) string {
	return ink{i.style.Bold(true).Reverse(true)}.of(" " + text + " ")
}

// theme gives each meaning its ink. No meaning rests on colour alone.
type theme struct {
	plain, dim, rule        ink
	accent, good, warn, bad ink
	soft, hard              ink
}

func themeOf(dim, rule lipgloss.Style, accent, good, warn, bad, soft, hard color.Color) *theme {
	in := func(c color.Color) ink { return ink{lipgloss.NewStyle().Foreground(c)} }
	return &theme{
		plain: ink{lipgloss.NewStyle()}, dim: ink{dim}, rule: ink{rule},
		accent: in(accent), good: in(good), warn: in(warn), bad: in(bad),
		soft: in(soft), hard: in(hard),
	}
}

// basicTheme borrows the terminal's own palette, which suits its background whatever that is.
// It serves until the terminal says what its background is, which some never do.
func basicTheme() *theme {
	faint := lipgloss.NewStyle().Faint(true)
	return themeOf(faint, faint, lipgloss.Cyan, lipgloss.Green, lipgloss.Yellow, lipgloss.Red, lipgloss.Cyan, lipgloss.Magenta)
}

func darkTheme() *theme {
	c := lipgloss.Color
	return themeOf(lipgloss.NewStyle().Foreground(c("#8f99a8")), lipgloss.NewStyle().Foreground(c("#4b5463")),
		c("#6cb6ff"), c("#6bd089"), c("#f0c05a"), c("#ff7b7b"), c("#63d3d3"), c("#c9a0ff"))
}

func lightTheme() *theme {
	c := lipgloss.Color
	return themeOf(lipgloss.NewStyle().Foreground(c("#5f6875")), lipgloss.NewStyle().Foreground(c("#b4bcc7")),
		c("#0a5fc4"), c("#17752f"), c("#8f5d00"), c("#c4202c"), c("#0b7580"), c("#7340cc"))
}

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
