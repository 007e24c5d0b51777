package plan

import (
	"strings"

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
