// Package textfile undoes what editors and shells do to a text file when they save it.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads r as UTF-8 with LF line ends and no byte order mark. The
// input may be UTF-8 or UTF-16, with or without a mark, with any line ends.
// Bytes that are not valid UTF-8 pass through for the caller to refuse.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(transform.NewReader(r, &decoder{}), lineEnds{})
}

// decoder picks an encoding from the first two bytes. YAML and JSON start with
// an ASCII character, so a zero among them gives away UTF-16 that has no mark.
type decoder struct{ chosen transform.Transformer }

func (d *decoder) Reset() { d.chosen = nil }

func (d *decoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if d.chosen == nil {
		var unmarked transform.Transformer = transform.Nop
		switch {
		case len(src) < 2 && !atEOF:
			return 0, 0, transform.ErrShortSrc
		case len(src) < 2:
		case src[0] != 0 && src[1] == 0:
			unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
		case src[0] == 0 && src[1] != 0:
			unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
		}
		d.chosen = unicode.BOMOverride(unmarked)
	}
	return d.chosen.Transform(dst, src, atEOF)
}

// lineEnds turns CRLF and a lone CR into LF.
type lineEnds struct{ transform.NopResetter }

func (lineEnds) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		run, rest, found := bytes.Cut(src[nSrc:], []byte{'\r'})
		n := copy(dst[nDst:], run)
		nDst, nSrc = nDst+n, nSrc+n
		switch {
		case n < len(run), found && nDst == len(dst):
			return nDst, nSrc, transform.ErrShortDst
		case !found:
		case len(rest) == 0 && !atEOF:
			return nDst, nSrc, transform.ErrShortSrc
		case len(rest) > 0 && rest[0] == '\n':
			nSrc++
		default:
			dst[nDst] = '\n'
			nDst, nSrc = nDst+1, nSrc+1
		}
	}
	return nDst, nSrc, nil
}
