package plan

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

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
	if p.Dir, err = filepath.Abs(dir); err != nil {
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
