package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// Batches has the batches of some steps, by each step's place in Plan.Steps. A step's batches hold each node that it covers once.
type Batches map[int][][]string

// Cut returns the batches of a step that the plan alone gives: its targets in order, so many at a time.
// A step with batchBy or batch: auto has batches of at most that size, which depend on the cluster.
func (p *Plan) Cut(step Step, targets []string) [][]string {
	return slices.Collect(slices.Chunk(targets[:step.Nodes.ceil(len(targets))], max(1, p.batchSize(step, len(targets)))))
}

// autoShare is the most that batch: auto takes at once, in percent, where the plan sets no limit.
const autoShare = 25

func (p *Plan) batchSize(step Step, targets int) int {
	size, limit := step.Batch.Floor(targets), p.Limits.MaxUnavailable
	switch {
	case step.Kind == StepRun:
		return 1
	case limit != nil && (step.Kind == StepEach || step.AutoBatch):
		return min(size, limit.Floor(targets))
	case step.AutoBatch:
		return Amount{Value: autoShare, Percent: true}.Floor(targets)
	}
	return size
}

const autoBatch = "auto"

// batching is how a kind of step may be cut into batches.
type batching struct {
	// size is the default.
	size          string
	byLabel, auto bool
}

func (b batching) fields() []field[Step] {
	const description = "How many nodes a wave takes: a count, or a percentage of the targets rounded down."
	place := func(s *Step) *Amount { return &s.Batch }
	batch := newField("batch", amount().reject(autoBatch, "only a drain or an each can be auto: give a count, a percentage or all"), place, description).withDefault(b.size)
	if b.auto {
		sized := newField("batch", amount(), place, description+" With auto, the fewest batches that raise no blocker.").withDefault(b.size)
		batch = sized
		batch.schema.Pattern = strings.Replace(sized.schema.Pattern, "|all", "|all|"+autoBatch, 1)
		batch.read = func(in input, s *Step) {
			s.AutoBatch = strings.EqualFold(strings.TrimSpace(in.text), autoBatch)
			if !s.AutoBatch {
				sized.read(in, s)
			}
		}
		batch.write = func(s Step) json.RawMessage {
			if s.AutoBatch {
				return toJSON(autoBatch)
			}
			return sized.write(s)
		}
	}
	fields := []field[Step]{
		newField("nodes", amount(), func(s *Step) *Amount { return &s.Nodes },
			"Covers only the first so many targets: a count, or a percentage rounded up.").withDefault("all"),
		batch,
	}
	if b.byLabel {
		fields = append(fields, newField("batchBy", checkedText("a node label such as topology.kubernetes.io/zone", checkKey), func(s *Step) *string { return &s.BatchBy },
			"A node label. No batch mixes two of its values, and one value is finished before the next begins."))
	}
	return fields
}
