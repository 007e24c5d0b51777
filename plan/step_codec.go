package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/taintctl/taintctl/internal/words"
)

// soakNotSet marks a step's Soak until the whole plan is read.
const soakNotSet time.Duration = -1

// stepsCodec is a list of steps, each a bare word or a map with one key.
func stepsCodec(inEach bool) codec[[]Step] {
	kinds := stepKinds(inEach)
	bare := schema{Type: []string{"string"}}
	keyed := schema{Type: []string{"object"}, Properties: map[string]schema{}, MinProperties: 1, MaxProperties: 1, AdditionalProperties: json.RawMessage("false")}
	for _, k := range kinds {
		options := k.options.schema
		options.Description = k.description
		if len(options.Required)+len(options.AnyOf) == 0 {
			bare.Enum = append(bare.Enum, string(k.kind))
			options.Type = []string{"object", "null"}
		}
		keyed.Properties[string(k.kind)] = options
	}
	return nonEmptyList(codec[Step]{
		read: func(in input) Step { return readStep(in, kinds) },
		write: func(s Step) json.RawMessage {
			options := json.RawMessage("null")
			if k, ok := findKind(kinds, string(s.Kind)); ok {
				options = k.options.write(s)
			}
			return slices.Concat([]byte("{"), toJSON(string(s.Kind)), []byte(":"), options, []byte("}"))
		},
		schema: schema{AnyOf: []schema{bare, keyed}},
	}, "add a step, such as - taint: {effect: NoSchedule}")
}

func checkStepName(name string) error {
	if utf8.RuneCountInString(name) > 60 || strings.ContainsFunc(name, words.Invisible) {
		return fmt.Errorf("%s is no name for a step: use up to 60 characters, on one line", quote(name))
	}
	return nil
}

// stepOptions adds soak and name, which every step takes.
func stepOptions(example string, fields ...field[Step]) codec[Step] {
	soak := newField("soak", duration(), func(s *Step) *time.Duration { return &s.Soak }, "Overrides gates.soak for this step.")
	soak.absent = func(_ input, s *Step) { s.Soak = soakNotSet }
	name := newField("name", checkedText("a few words", checkStepName), func(s *Step) *string { return &s.Name }, "What taintctl calls the step wherever it names it.")
	return object(example, append(fields, soak, name)...)
}

// waveOptions adds the fields that cut a step into waves, unless an each around the step has already done that.
func waveOptions(inEach bool, b batching, example string, fields ...field[Step]) codec[Step] {
	if !inEach {
		return stepOptions(example, append(fields, b.fields()...)...)
	}
	f := stepOptions(example, fields...)
	read := f.read
	f.read = func(in input) Step {
		rest := *in.value
		rest.entries = nil
		for _, e := range in.entries {
			if slices.Contains([]string{"nodes", "batch", "batchBy", "when"}, e.key.text) {
				in.addf(e.key.at, "a step inside each takes no %s: set it on the each", e.key.text)
			} else {
				rest.entries = append(rest.entries, e)
			}
		}
		return read(input{&rest, in.name, in.collector})
	}
	return f
}

func findKind(kinds []stepKind, name string) (stepKind, bool) {
	if i := slices.IndexFunc(kinds, func(k stepKind) bool { return string(k.kind) == name }); i >= 0 {
		return kinds[i], true
	}
	return stepKind{}, false
}

func readStep(in input, kinds []stepKind) Step {
	in.name = "step"
	step := entry{in.value, &value{shape: nullShape, at: in.at}}
	if len(in.entries) > 0 {
		step = in.entries[0]
	} else if !in.expect(textShape, "a word such as precheck, or a map such as taint: {effect: NoSchedule}") {
		return Step{}
	}
	// A formatter that sorts keys may have moved a stray option to the front.
	for _, e := range slices.Backward(in.entries) {
		if _, ok := findKind(kinds, e.key.text); ok {
			step = e
		}
	}
	k, ok := findKind(kinds, step.key.text)
	if !ok {
		reportUnknownStep(input{step.key, "step", in.collector}, kinds)
		return Step{}
	}
	reportSiblingKeys(in, step.key, kinds)
	if len(in.entries) > 1 && step.value.shape == nullShape {
		return Step{}
	}
	s := k.options.read(input{step.value, step.key.text, in.collector})
	s.Kind = k.kind
	return s
}

func reportUnknownStep(name input, kinds []stepKind) {
	names := convert(kinds, func(k stepKind) string { return string(k.kind) })
	before, _, joined := strings.Cut(name.text, ":")
	switch {
	case name.reportLookalike():
	case name.text == string(StepEach):
		name.addf(name.at, "each does not nest: move its steps into the outer each")
	case name.text == "cordon" || name.text == "uncordon":
		name.addf(name.at, "unknown step %s: drain: {cordon: true} cordons a node, and untaint lifts that", quote(name.text))
	case joined && slices.Contains(names, before):
		name.addf(name.at, "unknown step %s: put a space after the colon", quote(name.text))
	default:
		name.addf(name.at, "unknown step %s: %s", quote(name.text), suggest(name.text, names))
	}
}

// reportSiblingKeys reports the keys beside the one that names the step.
func reportSiblingKeys(in input, name *value, kinds []stepKind) {
	for _, e := range in.entries {
		_, isStep := findKind(kinds, e.key.text)
		switch {
		case e.key == name:
		case isStep:
			in.addf(e.key.at, "%s is a second step in one list item: start its line with a hyphen", e.key.text)
		default:
			in.addf(e.key.at, "%s stands beside %[2]s, not under it: indent the options of %[2]s two spaces more", quote(e.key.text), name.text)
		}
	}
}

func inheritSoak(steps []Step, soak time.Duration) {
	for i := range steps {
		if steps[i].Soak == soakNotSet {
			steps[i].Soak = soak
		}
		inheritSoak(steps[i].Steps, steps[i].Soak)
	}
}
