package terminal

import (
	"cmp"
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

// The size of a cell, and the padding around the screen, in pixels.
const cellWidth, cellHeight, padding = 9, 20, 16

// span is a stretch of one row in one style.
type span struct {
	x, y, width int
	text        string
	style       uv.Style
}

// SVG is a picture of the screen. Text is pinned to the grid and lines are
// drawn as shapes, so it holds together whichever monospace font the viewer has.
func (t *Terminal) SVG() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	width, height := t.screen.Width()*cellWidth+2*padding, t.screen.Height()*cellHeight+2*padding
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="15">`+"\n", width, height)
	fmt.Fprintf(&b, `<rect width="%d" height="%d" rx="10" fill="%s"/>`+"\n", width, height, hex(t.colours.Background))
	for y := range t.screen.Height() {
		for _, s := range t.spans(y) {
			t.draw(&b, s)
		}
	}
	return b.String() + "</svg>\n"
}

// spans cuts a row into words, runs of spaces and runs of any other one character.
func (t *Terminal) spans(y int) []span {
	var spans []span
	for x := 0; x < t.screen.Width(); {
		cell := t.screen.CellAt(x, y)
		next := span{x: x, y: y, width: max(1, cell.Width), text: cmp.Or(cell.Content, " "), style: cell.Style}
		x += next.width
		if n := len(spans) - 1; n >= 0 && spans[n].style.Equal(&next.style) &&
			(strings.HasSuffix(spans[n].text, next.text) || isLetter(spans[n].text[0]) && isLetter(next.text[0])) {
			spans[n].text += next.text
			spans[n].width += next.width
			continue
		}
		spans = append(spans, next)
	}
	return spans
}

func isLetter(b byte) bool { return b > ' ' && b <= '~' }

func (t *Terminal) draw(b *strings.Builder, s span) {
	x, y, width := padding+s.x*cellWidth, padding+s.y*cellHeight, s.width*cellWidth
	fill, extra := hex(cmp.Or[color.Color](s.style.Fg, t.colours.Text)), ""
	if s.style.Attrs&uv.AttrFaint != 0 {
		extra = ` opacity=".6"`
	}
	rect := func(top, height int) {
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"%s/>`+"\n", x, y+top, width, height, fill, extra)
	}
	background := s.style.Bg
	if s.style.Attrs&uv.AttrReverse != 0 {
		background, fill = cmp.Or[color.Color](s.style.Fg, t.colours.Text), hex(t.colours.Background)
	}
	if background != nil {
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>`+"\n", x, y, width, cellHeight, hex(background))
	}
	first := []rune(s.text)[0]
	switch path, ok := map[rune]string{
		'│': "m4.5 0v20", '╭': "m9 10.5q-4.5 0-4.5 4.5v5", '╮': "m0 10.5q4.5 0 4.5 4.5v5",
		'╰': "m9 10.5q-4.5 0-4.5-4.5v-6", '╯': "m0 10.5q4.5 0 4.5-4.5v-6",
	}[first]; {
	case first == ' ':
	case first == '─':
		rect(cellHeight/2, 1)
	case first == '━':
		rect(cellHeight/2-1, 3)
	case ok && s.width == 1:
		fmt.Fprintf(b, `<path d="M%d %d%s" fill="none" stroke="%s"%s/>`+"\n", x, y, path, fill, extra)
	default:
		if s.style.Attrs&uv.AttrBold != 0 {
			extra += ` font-weight="bold"`
		}
		fmt.Fprintf(b, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n", x, y+15, width, fill, extra, html.EscapeString(s.text))
	}
}

func hex(c color.Color) string {
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
