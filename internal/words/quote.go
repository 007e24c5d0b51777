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

// YAML quotes a label key or value that YAML 1.1, which kubectl reads, could take for a number, a boolean or null.
func YAML(s string) string {
	keywords := []string{"", "y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	if slices.Contains(keywords, strings.ToLower(s)) || s[0] >= '0' && s[0] <= '9' {
		return strconv.Quote(s)
	}
	return s
}
