package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/taintctl/taintctl/internal/words"
)

// scalar is a value written as one word or line. If format returns "", the value is left out of the canonical JSON.
// An error from parse refuses a stored plan too, so a rule belongs in validate.
func scalar[T any](example string, parse func(string) (T, error), format func(T) string) codec[T] {
	return codec[T]{
		read: func(in input) (zero T) {
			if !in.expect(textShape, example) || in.reportLookalike() {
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

// reportLookalike reports a lookalike character in the text, if there is one.
func (in input) reportLookalike() bool {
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

func (f codec[T]) withPattern(pattern string) codec[T] {
	f.schema.Pattern = pattern
	return f
}

func toJSON[T string | bool | int | map[string]string](t T) json.RawMessage {
	encoded, _ := json.Marshal(t) // These types always have a JSON form.
	return encoded
}

func unchanged(text string) string { return text }

// storedAs says how to read the text in a stored plan, for a codec whose own reading applies rules.
func (f codec[T]) storedAs(decode func(string) T) codec[T] {
	read := f.read
	f.read = func(in input) T {
		if in.stored && in.shape == textShape {
			return decode(in.text)
		}
		return read(in)
	}
	return f
}

// parsedText is text that parse checks and puts in its canonical spelling.
func parsedText(example string, parse func(string) (string, error)) codec[string] {
	return scalar(example, parse, unchanged).storedAs(unchanged)
}

// checkedText is text that must pass a test.
func checkedText(example string, test func(string) error) codec[string] {
	return parsedText(example, func(text string) (string, error) { return text, test(text) })
}

func oneLine(text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("it must be one line, without control characters")
	}
	return nil
}

// freeText is text for people to read, so it may have curly quotes and other lookalike characters.
func freeText(limit int) codec[string] {
	f := checkedText("text", oneLine)
	f.schema.MaxLength = limit
	f.read = func(in input) string {
		if in.shape == nullShape || !in.expect(textShape, "text (in quotes if it has a colon or brackets)") {
			return ""
		}
		text := strings.TrimSpace(in.text)
		if length := utf8.RuneCountInString(text); length > limit {
			in.failf("%d characters is over the limit of %d, as it is stored on every node: shorten it, or link to the rest", length, limit)
		}
		// The audit prints this text, so it must not be able to control a terminal.
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			in.failf("it has a control character: remove it")
		}
		return text
	}
	return f.storedAs(unchanged)
}

// enum is one of the options, in any letter case.
func enum[T ~string](options ...T) codec[T] {
	format := func(t T) string { return string(t) }
	names := convert(options, format)
	f := scalar(joinWithOr(names), func(text string) (T, error) {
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

// reject refuses one likely value with a message of its own.
func (f codec[T]) reject(text, message string) codec[T] {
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
func boolean() codec[bool] {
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

// command is an argv. Its arguments are kept exactly, spaces and empty ones too.
func command() codec[[]string] {
	argument := codec[string]{
		read: func(in input) string {
			// In quotes or a block, a lookalike character is taken to be intended.
			if !in.expect(textShape, "text (in quotes if it is null, or has a colon or brackets)") || !in.quoted && in.reportLookalike() {
				return ""
			}
			if strings.ContainsRune(in.text, 0) {
				in.failf("an argument cannot hold a NUL character: remove it")
			}
			return in.text
		},
		write:  toJSON[string],
		schema: schema{Type: []string{"string", "number", "boolean"}},
	}
	return nonEmptyList(argument.storedAs(unchanged), "give the program and its arguments, as in [./patch.sh, --quick]").validate(func(in input, argv *[]string) {
		switch {
		case in.shape == textShape:
			in.failf(`it runs without a shell, so write it as a list: [./patch.sh, --quick], or [sh, -c, %s]`, quote(in.text))
		case strings.TrimSpace((*argv)[0]) == "":
			in.failf("the program's name is empty: put it first, as in [./patch.sh, --quick]")
		}
	})
}

// duration is a length of time, which may be zero.
func duration() codec[time.Duration] {
	return scalar("a duration such as 30s, 5m or 1h30m", parseDuration, words.Duration).
		withPattern(`^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`)
}

// positiveDuration is left out of the canonical JSON when zero, which stands for "not set".
func positiveDuration() codec[time.Duration] {
	f := duration().validate(func(in input, d *time.Duration) {
		if *d == 0 {
			in.failf("it must be longer than zero: give a duration such as 5m")
		}
	})
	f.write = func(d time.Duration) json.RawMessage {
		if d == 0 {
			return nil
		}
		return toJSON(words.Duration(d))
	}
	return f
}

func parseDuration(text string) (time.Duration, error) {
	// Spaces are allowed around a unit, as in "1h 30m" and "30 s", but not inside a number, as in "1 5m".
	joined := text
	if strings.Contains(text, " ") {
		joined = regexp.MustCompile(`([0-9.]+) *([a-zµ]+) *`).ReplaceAllString(text, "$1$2")
	}
	d, err := time.ParseDuration(joined)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case strings.HasPrefix(text, "-"):
		return 0, fmt.Errorf("%s is negative: give a duration such as 30s, or leave the field out", quote(text))
	case err == nil:
		return d, nil
	case notNumber == nil && len(text) < 20:
		return 0, fmt.Errorf("%s has no unit: write %[2]ss for seconds or %[2]sm for minutes", quote(text), text)
	}
	return 0, fmt.Errorf("%s is not a duration: use the units s, m and h, as in 30s, 5m, 1h30m or 48h", quote(text))
}
