package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonStream reads JSON values one after another, and knows which line it is on.
type jsonStream struct {
	*json.Decoder
	lines *lineCounter
}

// lineCounter holds what has been read but not yet counted, which is about one item.
type lineCounter struct {
	io.Reader
	uncounted bytes.Buffer
	offset    int64
	newlines  int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	// The decoder scans a run of white space again after each read, so reads must not be small.
	n, err := io.ReadFull(c.Reader, p[:min(len(p), 1<<20)])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	c.uncounted.Write(p[:n])
	return n, err
}

// line is the one on which the latest token or value ended.
func (s jsonStream) line() int {
	c := s.lines
	c.newlines += bytes.Count(c.uncounted.Next(int(s.InputOffset()-c.offset)), []byte("\n"))
	c.offset = s.InputOffset()
	return c.newlines + 1
}

func (p *parser) parseJSON(r io.Reader) error {
	lines := &lineCounter{Reader: r}
	s := jsonStream{json.NewDecoder(lines), lines}
	for {
		p.used.pending = 0
		start, err := s.Token()
		_, syntax := errors.AsType[*json.SyntaxError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case syntax:
			err = p.notAnObject(s.line(), lines.uncounted.String())
		case err != nil:
			err = p.badJSON(s, err)
		case start == json.Delim('{'):
			err = p.jsonDocument(s)
		case start == json.Delim('['):
			list := newDocument(s.line())
			err = p.jsonItems(s, list)
			if err == nil {
				err = p.end(list)
			}
		default:
			err = p.notAnObject(s.line(), fmt.Sprint(start))
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) badJSON(s jsonStream, err error) error {
	line := s.line()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		last := line + bytes.Count(bytes.TrimRight(s.lines.uncounted.Bytes(), "\n"), []byte("\n"))
		return p.errorAt(last, "the JSON ends too early: the file was cut short, so save it again")
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); !ok {
		return p.readError(line, err)
	}
	// The decoder's offsets leave out what it read as tokens, so find the fault again in the value at hand.
	rest := s.lines.uncounted.Bytes()
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, new(json.RawMessage))); ok && fault.Error() == err.Error() {
		line += bytes.Count(rest[:max(0, fault.Offset-1)], []byte("\n"))
	}
	return p.errorAt(line, "not valid JSON: %v", err)
}

func (p *parser) jsonDocument(s jsonStream) error {
	d := newDocument(s.line())
	for {
		token, err := s.Token()
		if err != nil {
			return p.badJSON(s, err)
		}
		name, isKey := token.(string)
		if !isKey {
			return p.end(d)
		}
		line := s.line()
		if kind := d.head.Kind; name == "items" && (kind == "" || kind == "List" || d.itemType().Kind != "") {
			err = p.jsonList(s, d)
		} else {
			var value json.RawMessage
			if err := s.Decode(&value); err != nil {
				return p.badJSON(s, err)
			}
			err = p.field(d, line, name, value)
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) jsonList(s jsonStream, d *document) error {
	d.hasItems = true
	switch start, err := s.Token(); {
	case err != nil:
		return p.badJSON(s, err)
	case start == nil:
		return nil
	case start != json.Delim('['):
		return p.errorAt(s.line(), "items must be a list")
	}
	return p.jsonItems(s, d)
}

// jsonItems reads the rest of an array.
func (p *parser) jsonItems(s jsonStream, d *document) error {
	var value json.RawMessage
	var compact bytes.Buffer
	for s.More() {
		if err := s.Decode(&value); err != nil {
			return p.badJSON(s, err)
		}
		// Two thirds of what kubectl writes is indentation, and the item is scanned several times more.
		line := s.line()
		p.used.pending = 0
		compact.Reset()
		for text := range bytes.Lines(value) {
			compact.Write(bytes.TrimLeft(text, " "))
		}
		if err := p.item(d, item{line - bytes.Count(value, []byte("\n")), compact.Bytes()}); err != nil {
			return err
		}
	}
	if _, err := s.Token(); err != nil {
		return p.badJSON(s, err)
	}
	return nil
}
