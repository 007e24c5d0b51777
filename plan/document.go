package plan

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// readDocument parses the file's first YAML document. It returns nil if there is none, or it cannot be read as a plan.
func readDocument(source string, found *collector) *value {
	tokens := scan(source)
	if bad := tokens.InvalidToken(); bad != nil {
		explainSyntax(source, positionOf(bad), bad.Error, found)
		return nil
	}
	documents := splitDocuments(tokens)
	if len(documents) == 0 {
		found.addf(position{1, 1}, "the plan is empty: taintctl init prints one to start from")
		return nil
	}
	if !withinLimits(documents[0], found) {
		explainManifest(source, found)
		return nil
	}
	if !checkTabs(documents[0], found) {
		return nil
	}
	file, err := parser.Parse(documents[0], 0, parser.AllowDuplicateMapKey())
	if err != nil {
		at, message := position{1, 1}, err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			at, message = positionOf(syntax.GetToken()), syntax.GetMessage()
		}
		explainSyntax(source, at, message, found)
		return nil
	}
	root := resolve(file.Docs[0].Body, found)
	if root == nil || !isPlan(input{root, "the plan", found}) {
		return nil
	}
	if len(documents) > 1 {
		found.addf(positionOf(documents[1][0]), "a second document starts here, and a file holds one plan: put each in a file of its own")
	}
	return root
}

// splitDocuments drops comments, directives, markers and empty documents.
// The parser would stop at an empty document with no error, and lose those after it.
func splitDocuments(tokens token.Tokens) []token.Tokens {
	var documents []token.Tokens
	between, directiveLine := true, 0
	for _, t := range tokens {
		switch {
		case t.Type == token.CommentType, t.Position.Line == directiveLine:
		case t.Type == token.DirectiveType && between:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			between = true
		case between:
			documents, between = append(documents, token.Tokens{t}), false
		default:
			documents[len(documents)-1] = append(documents[len(documents)-1], t)
		}
	}
	return documents
}

// explainSyntax looks at the line for the usual causes, since the parser's messages name only tokens.
func explainSyntax(source string, at position, message string, found *collector) {
	lines := strings.Split(source, "\n")
	at.line = min(max(at.line, 1), len(lines))
	line := lines[at.line-1]
	tabbed := regexp.MustCompile(`^[ -]*\t\s*[^\s#]`)
	pasted, offset := lookalike(line)
	switch {
	case tabbed.MatchString(line) && !strings.HasPrefix(strings.TrimSpace(source), "{"):
		for i, line := range lines {
			if tabbed.MatchString(line) {
				found.addf(position{i + 1, strings.IndexByte(line, '\t') + 1}, "tab in the indentation, which YAML forbids: indent with spaces")
			}
		}
	case strings.HasPrefix(line, "```"):
		found.addf(at, "a Markdown fence was copied with the plan: remove the lines of backticks")
	case pasted != "":
		found.addf(position{at.line, offset + 1}, "%s", pasted)
	case strings.Contains(line, "{{") || strings.Contains(line, "${"):
		found.addf(at, "this looks like a template that was not filled in: render it first, or put the text in quotes")
	default:
		found.addf(at, "not valid YAML (%s): check the indentation, brackets and quotes here and on the line before; text with any of {}[],:#*&! needs quotes",
			strings.Join(strings.Fields(message), " "))
	}
}

func positionOf(t *token.Token) position {
	if t == nil || t.Position == nil {
		return position{1, 1}
	}
	return position{t.Position.Line, t.Position.Column}
}

const manifestHint = "taintctl init prints a plan, and check takes manifests in --manifests and a saved cluster in --snapshot"

// isPlan reports a file of another kind as one problem, in place of a page of unknown fields.
func isPlan(in input) bool {
	if in.shape != mapShape {
		in.addf(in.at, "this is %s, not a plan: a plan is a map that starts with apiVersion: %s; taintctl init prints one", in.shape, apiVersion)
		return false
	}
	version := in.get("apiVersion")
	if in.has("steps") || !in.has("apiVersion") || !in.has("kind") || strings.HasPrefix(version.text, "taintctl") {
		return true
	}
	in.addf(version.at, "this is a Kubernetes manifest (kind %s, apiVersion %s), not a plan: %s",
		quote(in.get("kind").text), quote(version.text), manifestHint)
	return false
}

// explainManifest replaces the advice to split a file that is over a limit, if the file starts like a Kubernetes manifest.
func explainManifest(source string, found *collector) {
	start := regexp.MustCompile(`^(?:[\s{]|---|#.*)*"?apiVersion"?: *"?([\w./-]+)`).FindStringSubmatch(source)
	if start != nil && !strings.HasPrefix(start[1], "taintctl") {
		*found = collector{file: found.file}
		found.addf(position{1, 1}, "this is a Kubernetes manifest (apiVersion %s), not a plan: %s", quote(start[1]), manifestHint)
	}
}
