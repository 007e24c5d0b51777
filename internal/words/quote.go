package words

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var bareWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Shell quotes an argv for a POSIX shell. What a terminal would hide or act on is
// spelled out instead, so that the command shown is the command that runs.
func Shell(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		switch {
		case bareWord.MatchString(arg):
			words[i] = arg
		case utf8.ValidString(arg) && !strings.ContainsFunc(arg, Invisible):
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		default:
			words[i] = "$'" + spelledOut(arg) + "'"
		}
	}
	return strings.Join(words, " ")
}

func spelledOut(arg string) string {
	var b strings.Builder
	for len(arg) > 0 {
		r, size := utf8.DecodeRuneInString(arg)
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\\' || r == '\'':
			b.WriteString(`\` + string(r))
		case Invisible(r) || r == utf8.RuneError:
			for _, c := range []byte(arg[:size]) {
				fmt.Fprintf(&b, `\%03o`, c)
			}
		default:
			b.WriteRune(r)
		}
		arg = arg[size:]
	}
	return b.String()
}

// Invisible reports whether a character is a control, a format mark or a line separator.
func Invisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// OneLine keeps text of the cluster's from starting a line of its own in a message.
func OneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// Lines joins the lines of a message, so that none of them becomes two.
func Lines(lines ...string) string {
	kept := make([]string, len(lines))
	for i, line := range lines {
		kept[i] = OneLine(line)
	}
	return strings.Join(kept, "\n")
}

var plainYAML = regexp.MustCompile(`^[A-Za-z][\w./=-]*$`)

// YAML writes text as one string, also inside brackets. It quotes what YAML 1.1, which kubectl reads, could take for anything else.
func YAML(s string) string {
	keywords := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	if slices.Contains(keywords, strings.ToLower(s)) || !plainYAML.MatchString(s) {
		return strconv.Quote(s)
	}
	return s
}
