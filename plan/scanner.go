package plan

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// colonPlaceholder is a noncharacter, which Unicode reserves for a program's internal use.
const colonPlaceholder = "\ufdd0"

// scan splits YAML into tokens. Inside {...} the library's scanner ends a word at almost any
// colon, and so reads {command: [at, 22:00]} as if it held a map. YAML does so only before
// a space or a bracket, or after a quoted key; the other colons are hidden from the scanner.
func scan(source string) token.Tokens {
	source += "\n"
	var masked strings.Builder
	afterQuote := false
	for i, r := range source {
		if r == ':' && !afterQuote && !strings.ContainsAny(source[i+1:i+2], " \t\n,[]{}") {
			masked.WriteString(colonPlaceholder)
		} else {
			masked.WriteRune(r)
		}
		afterQuote = r == '"' || r == '\'' || afterQuote && r == ' '
	}
	tokens := lexer.Tokenize(masked.String())
	for _, t := range tokens {
		t.Value = strings.ReplaceAll(t.Value, colonPlaceholder, ":")
	}
	return tokens
}

// checkTabs refuses a tab in the middle of plain or double-quoted text, where the scanner drops it or what follows it.
func checkTabs(tokens token.Tokens, found *collector) bool {
	for i, t := range tokens {
		inBlock := i > 0 && (tokens[i-1].Type == token.LiteralType || tokens[i-1].Type == token.FoldedType)
		if inBlock || t.Type == token.LiteralType || t.Type == token.FoldedType || t.Type == token.SingleQuoteType {
			continue
		}
		if strings.Contains(strings.TrimSpace(t.Origin), "\t") {
			found.addf(positionOf(t), `tab inside text: use a space, or write \t in double quotes`)
			return false
		}
	}
	return true
}

// checkText refuses what is not text, before the YAML scanner can replace or skip it.
func checkText(source string, found *collector) bool {
	at := position{1, 1}
	for i, r := range source {
		switch {
		case r == '\n':
			at = position{at.line + 1, 0}
		case r == utf8.RuneError && !strings.HasPrefix(source[i:], string(utf8.RuneError)):
			found.addf(at, "byte 0x%X is not UTF-8: save the file as UTF-8", source[i])
			return false
		case r < ' ' && r != '\t', string(r) == colonPlaceholder:
			found.addf(at, "control character %U: remove it, or save the file uncompressed, as UTF-8 text", r)
			return false
		}
		at.column++
	}
	return true
}

// lookalike describes the first character of the text that a word processor, wiki or
// chat puts in place of a plain one, and gives its offset in characters. It returns "" if there is none.
func lookalike(text string) (message string, offset int) {
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
		case r == '\u00a0' || r == '\u202f' || r == '\u2007':
			return fmt.Sprintf("non-breaking space (%U), probably pasted: replace it with a plain space", r), offset
		case unicode.Is(unicode.Zs, r):
			return fmt.Sprintf("unusual space (%U), probably pasted: replace it with a plain space", r), offset
		case unicode.Is(unicode.Cf, r):
			return fmt.Sprintf("invisible character (%U), probably pasted: remove it", r), offset
		case strings.ContainsRune("“”„‘’‚", r):
			return fmt.Sprintf(`curly quote %c, probably pasted: replace it with a straight quote (" or ')`, r), offset
		case strings.ContainsRune("‐‑–—−", r):
			return fmt.Sprintf("typographic dash %c (%U), probably pasted: replace it with a plain hyphen (-)", r, r), offset
		}
		offset++
	}
	return "", 0
}

// explainLookalikeSpaces replaces the problems found so far, if a line has a lookalike where
// YAML needs a space or a dash. The parser then misread the structure, so those problems would mislead.
func explainLookalikeSpaces(source string, found *collector) {
	structural := regexp.MustCompile(`^[ -]*(?:(?:\w+:)?[^\PZ ]|\p{Cf}|[–—] )`)
	lookalikes := collector{file: found.file}
	for i, line := range strings.Split(source, "\n") {
		if message, offset := lookalike(structural.FindString(line)); message != "" {
			lookalikes.addf(position{i + 1, offset + 1}, "%s", message)
		}
	}
	if len(lookalikes.problems) > 0 {
		*found = lookalikes
	}
}
