package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scalar is a value written as one word or line. What format gives as "" is left out of the canonical JSON.
func scalar[T any](example string, parse func(string) (T, error), format func(T) string) form[T] {
	return form[T]{
		read: func(in input) (zero T) {
			if !in.is(textShape, example) || in.pasted() {
				return zero
			}
			text := strings.TrimSpace(in.text)
			if text == "" {
				in.addf(in.at, "%s has no value: write %s", in.name, example)
				return zero
			}
			t, err := parse(text)
			if err != nil {
				in.failf("%v", err)
				return zero
			}
			return t
		},
		write: func(t T) json.RawMessage {
			if text := format(t); text != "" {
				return toJSON(text)
			}
			return nil
		},
		schema: schema{Type: []string{"string"}},
	}
}

// pasted reports a lookalike character in the text, if there is one.
func (in input) pasted() bool {
	message, offset := lookalike(in.text)
	if message == "" {
		return false
	}
	at := in.at
	if !in.quoted {
		at.column += offset
	}
	in.addf(at, "%s: %s", in.name, message)
	return true
}

func (f form[T]) matching(pattern string) form[T] {
	f.schema.Pattern = pattern
	return f
}

func toJSON[T string | bool | int | map[string]string](t T) json.RawMessage {
	encoded, _ := json.Marshal(t) // These types always have a JSON form.
	return encoded
}

func same(text string) string { return text }

// storedAs says how to read the text in a stored plan, for a form whose own reading applies rules.
func (f form[T]) storedAs(decode func(string) T) form[T] {
	read := f.read
	f.read = func(in input) T {
		if in.stored && in.shape == textShape {
			return decode(in.text)
		}
		return read(in)
	}
	return f
}

// textOf is text that parse checks and puts in its canonical spelling.
func textOf(example string, parse func(string) (string, error)) form[string] {
	return scalar(example, parse, same).storedAs(same)
}

// word is text that must pass a test.
func word(example string, test func(string) error) form[string] {
	return textOf(example, func(text string) (string, error) { return text, test(text) })
}

func oneLine(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("it must be one line, without control characters")
	}
	return nil
}

// prose is text for people, in which curly quotes are at home.
func prose(limit int) form[string] {
	f := word("text", oneLine)
	f.schema.MaxLength = limit
	f.read = func(in input) string {
		if in.shape == nullShape || !in.is(textShape, "text (in quotes if it has a colon or brackets)") {
			return ""
		}
		text := strings.TrimSpace(in.text)
		if length := utf8.RuneCountInString(text); length > limit {
			in.failf("%d characters is over the limit of %d, as it is stored on every node: shorten it, or link to the rest", length, limit)
		}
		// It is printed on the terminal of whoever runs audit.
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			in.failf("it has a control character: remove it")
		}
		return text
	}
	return f.storedAs(same)
}

// choice is one of the options, in any letter case.
func choice[T ~string](options ...T) form[T] {
	format := func(t T) string { return string(t) }
	names := convert(options, format)
	f := scalar(anyOf(names), func(text string) (T, error) {
		for _, option := range options {
			if strings.EqualFold(text, string(option)) {
				return option, nil
			}
		}
		return "", fmt.Errorf("%s is not valid: %s", quote(text), suggest(text, names))
	}, format)
	f.schema.Enum = names
	return f
}

// except gives its own message to a value that people try for good reason.
func (f form[T]) except(text, message string) form[T] {
	read := f.read
	f.read = func(in input) (zero T) {
		if in.stored || !strings.EqualFold(in.text, text) {
			return read(in)
		}
		in.failf("%s", message)
		return zero
	}
	return f
}

// boolean takes the words of YAML 1.1 too, as kubectl does.
func boolean() form[bool] {
	f := scalar("true or false", func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%s is not valid: use true or false", quote(text))
	}, strconv.FormatBool)
	f.write = toJSON[bool]
	f.schema = schema{Type: []string{"boolean"}}
	return f
}
