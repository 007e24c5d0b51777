package plan

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/taintctl/taintctl/internal/textfile"
)

const (
	apiVersion = "taintctl/v1"
	kind       = "Plan"
)

// The limits of a plan. A list of 5,000 node names takes about a quarter of the first two.
const (
	maxBytes  = 1 << 20
	maxTokens = 50_000
	maxDepth  = 32
)

// Load reads the plan in a file. A faulty plan gives a Problems error.
func Load(path string) (*Plan, error) {
	file, err := os.Open(path) //nolint:gosec // The caller chooses the file.
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	return parseIn(filepath.Dir(path), path, data)
}

// Parse reads a plan from data. The name stands in messages, and Dir is the working directory.
func Parse(name string, data []byte) (*Plan, error) { return parseIn(".", name, data) }

func parseIn(dir, name string, data []byte) (*Plan, error) {
	found := &collector{file: name}
	p := parse(data, found)
	if len(found.problems) > 0 {
		return nil, found.sorted()
	}
	var err error
	if p.Dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("finding the plan's folder: %w", err)
	}
	return &p, nil
}

func parse(data []byte, found *collector) Plan {
	start := position{1, 1}
	if len(data) > maxBytes {
		found.addf(start, "the file is over 1 MiB, the limit for a plan: check that it is the right file")
		return Plan{}
	}
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	if err != nil {
		found.addf(start, "the file is not text (%v): save it as UTF-8", err)
		return Plan{}
	}
	source := string(text)
	if !checkText(source, found) {
		return Plan{}
	}
	var p Plan
	if root := readDocument(source, found); root != nil && isPlan(input{root, "the plan", found}) {
		p = planForm().read(input{root, "the plan", found})
	}
	if len(found.problems) > 0 {
		blameFalseSpaces(source, found)
	} else if len(planForm().write(p)) > maxBytes {
		found.addf(start, "with its defaults filled in the plan is over 1 MiB, the limit: split it, or choose nodes by selector")
	}
	return p
}

// isPlan tells a file of another kind from a plan with faults, to spare its reader a page of unknown fields.
func isPlan(in input) bool {
	if in.shape != mapShape {
		in.addf(in.at, "this is %s, not a plan: a plan is a map that starts with apiVersion: %s; taintctl init prints one", in.shape, apiVersion)
		return false
	}
	version := in.get("apiVersion")
	if in.has("steps") || !in.has("apiVersion") || !in.has("kind") || strings.HasPrefix(version.text, "taintctl") {
		return true
	}
	in.addf(version.at, "this is a Kubernetes manifest (kind %s, apiVersion %s), not a plan: taintctl init prints a plan, and check --manifests takes manifests",
		quote(in.get("kind").text), quote(version.text))
	return false
}

// MarshalJSON gives the plan in the plan format with every default spelled out,
// so Parse reads it back, and two plans that mean the same give the same bytes. Dir is left out.
func (p *Plan) MarshalJSON() ([]byte, error) { return planForm().write(*p), nil }
