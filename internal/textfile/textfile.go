// Package textfile finds YAML and JSON files, and undoes what editors and shells do to them when they save them.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads r as UTF-8 with LF line ends and no byte order mark. The input is UTF-8, or UTF-16 if its
// mark says so. Without a mark, bytes that are not valid UTF-8 pass through for the caller to refuse.
func NewReader(r io.Reader) io.Reader {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return transform.NewReader(decoded, lineEnds{})
}

// lineEnds turns CRLF and a lone CR into LF.
type lineEnds struct{ transform.NopResetter }

func (lineEnds) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		run, rest, found := bytes.Cut(src[nSrc:], []byte{'\r'})
		n := copy(dst[nDst:], run)
		nDst += n
		nSrc += n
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
			nDst++
			nSrc++
		}
	}
	return nDst, nSrc, nil
}
