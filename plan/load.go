package plan

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml/token"

	"github.com/taintctl/taintctl/internal/textfile"
)

const apiVersion = "taintctl/v1"

// Load reads the plan in a file. An invalid plan gives a Problems error.
func Load(path string) (*Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	return parseIn(filepath.Dir(path), path, data)
}

// Parse reads a plan from data. The name is used as the file name in messages, and Dir is the working directory.
func Parse(name string, data []byte) (*Plan, error) { return parseIn(".", name, data) }

func parseIn(dir, name string, data []byte) (*Plan, error) {
	found := &collector{file: name}
	p := parse(data, found)
	if len(found.problems) > 0 {
		return nil, found.sorted()
	}
	var err error
	p.Dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("finding the plan's folder: %w", err)
	}
	return &p, nil
}

func parse(data []byte, found *collector) Plan {
	start := position{1, 1}
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data[:min(len(data), maxBytes)])))
	source := string(text)
	switch {
	case len(data) > maxBytes:
		found.addf(start, "the file is over 1 MiB, the limit for a plan: check that it is the right file")
		explainManifest(source, found)
		return Plan{}
	case err != nil:
		found.addf(start, "the file is not text (%v): save it as UTF-8", err)
		return Plan{}
	case !checkText(source, found):
		return Plan{}
	}
	var p Plan
	if root := readDocument(source, found); root != nil {
		p = planCodec().read(input{root, "the plan", found})
	}
	if len(found.problems) > 0 {
		explainLookalikeSpaces(source, found)
	} else {
		checkStoredSize(p, found)
	}
	return p
}

// The limits of a plan. A list of 5,000 node names takes about a quarter of the bytes and a fifth of the tokens.
const (
	maxBytes    = 1 << 20
	maxTokens   = 50_000
	maxKeys     = 5_000
	maxKeyBytes = 512
	maxDepth    = 32
)

// checkStoredSize makes sure that Parse accepts the plan's canonical JSON, which is longer than the file.
func checkStoredSize(p Plan, found *collector) {
	stored := planCodec().write(p)
	if len(stored) > maxBytes || !withinLimits(scan(string(stored)), &collector{}) {
		found.addf(position{1, 1}, "with its defaults filled in the plan is over the limits of 1 MiB, %d keys or %d YAML tokens: split it", maxKeys, maxTokens)
	}
}

// withinLimits runs before the parser, whose time and memory grow faster than its input.
func withinLimits(tokens token.Tokens, found *collector) bool {
	if len(tokens) > maxTokens {
		found.addf(positionOf(tokens[maxTokens]), "the plan has over %d YAML tokens, the limit: split it, or choose nodes by selector", maxTokens)
		return false
	}
	return checkKeys(tokens, found) && checkDepth(tokens, found)
}

func checkKeys(tokens token.Tokens, found *collector) bool {
	keys := 0
	for i, t := range tokens {
		if t.Type == token.MappingValueType || t.Type == token.MappingKeyType {
			keys++
		}
		switch {
		case keys > maxKeys:
			found.addf(positionOf(t), "the plan has over %d keys, the limit: split it, or let batch and each do the repeating", maxKeys)
			return false
		case t.Type == token.MappingValueType && i > 0 && len(tokens[i-1].Value) > maxKeyBytes:
			found.addf(positionOf(tokens[i-1]), "a key of over %d bytes, the limit: if it is text with a colon, put it in quotes", maxKeyBytes)
			return false
		}
	}
	return true
}

func checkDepth(tokens token.Tokens, found *collector) bool {
	var (
		brackets int
		indents  []int
	)
	open := func(column int) {
		for len(indents) > 0 && indents[len(indents)-1] >= column {
			indents = indents[:len(indents)-1]
		}
		indents = append(indents, column)
	}
	for i, t := range tokens {
		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			brackets++
		case t.Type == token.SequenceEndType, t.Type == token.MappingEndType:
			brackets = max(0, brackets-1)
		case t.Type == token.SequenceEntryType, t.Type == token.MappingKeyType:
			open(t.Position.Column)
		case t.Type == token.MappingValueType && brackets == 0 && i > 0:
			open(tokens[i-1].Position.Column)
		}
		if brackets+len(indents) > maxDepth {
			found.addf(positionOf(t), "nested over %d levels deep, the limit: check the brackets and the indentation", maxDepth)
			return false
		}
	}
	return true
}
