package plan

import (
	"strings"
	"time"
)

// New returns a lasting plan with the defaults that a file gets. It still needs a name, nodes and steps.
func New() *Plan {
	p := defaultsOf(planCodec())
	p.Purpose = Lasting
	return &p
}

// NewStep returns a step with the defaults that it gets in this plan's file, outside an each. It does not add the step.
func (p *Plan) NewStep(kind StepKind) Step {
	var s Step
	if k, known := findKind(stepKinds(false), string(kind)); known {
		s = defaultsOf(k.options)
	}
	s.Kind = kind
	s.Soak = p.Gates.Soak
	return s
}

// defaultsOf reads an empty map, and leaves the required fields zero.
func defaultsOf[T any](c codec[T]) T {
	return c.read(input{&value{shape: nullShape}, "", &collector{stored: true}})
}

// ParseDuration reads a duration as a plan file has it.
func ParseDuration(text string) (time.Duration, error) { return parseDuration(strings.TrimSpace(text)) }

// ParseBatch reads the batch of a drain or an each as a plan file has it: a count, a percentage, all or auto.
func ParseBatch(text string) (size Amount, auto bool, _ error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, autoBatch) {
		return Amount{}, true, nil
	}
	size, err := parseAmount(text)
	return size, false, err
}
