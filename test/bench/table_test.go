package bench_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"text/tabwriter"

	"github.com/taintctl/taintctl/test/kind/harness"
)

func seconds(s sample) float64   { return s.Took.Seconds() }
func mebibytes(s sample) float64 { return float64(s.Peak) / (1 << 20) }
func requests(s sample) float64  { return float64(s.requests) }
func moves(s sample) float64     { return float64(s.moves) }
func refused(s sample) float64   { return float64(s.refused) }

func (r *row) sorted(t tool, figure func(sample) float64) []float64 {
	var values []float64
	for _, s := range r.samples[t] {
		values = append(values, figure(s))
	}
	slices.Sort(values)
	return values
}

func (r *row) median(t tool, figure func(sample) float64) float64 {
	values := r.sorted(t, figure)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// target is a figure of taintctl's with the most that it may be.
type target struct {
	what      string
	got, most float64
}

func (r *row) timeAgainst(other tool, most float64) target {
	return target{"time against " + string(other), r.median(taintctl, seconds) / r.median(other, seconds), most}
}

func (r *row) memory(most float64) target {
	return target{"peak MiB", r.median(taintctl, mebibytes), most}
}

// worst holds a count to its target in every run.
func (r *row) worst(what string, count func(sample) float64, most int) target {
	return target{what + ", in the worst run", slices.Max(r.sorted(taintctl, count)), float64(most)}
}

// print gives the medians side by side, and then each target.
func (r *row) print(targets ...target) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n  median of %d\tseconds\trange\tpeak MiB\trequests\tmoves\trefused\n", len(r.samples[r.tools[0]]))
	for _, t := range r.tools {
		times, note := r.sorted(t, seconds), ""
		if r.samples[t][0].Stopped {
			note = "\tstopped unfinished"
		}
		fmt.Fprintf(table, "  %s\t%.2f\t%.2f-%.2f\t%.0f\t%.0f\t%.0f\t%.0f%s\n", t, r.median(t, seconds), times[0], times[len(times)-1],
			r.median(t, mebibytes), r.median(t, requests), r.median(t, moves), r.median(t, refused), note)
	}
	fmt.Fprintln(table)
	for _, t := range targets {
		verdict := "met"
		if *small {
			verdict = "not judged at this size"
		} else if t.got > t.most {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "  %s\t%g\tat most %g\t%s\n", t.what, math.Round(t.got*1000)/1000, t.most, verdict)
	}
	if err := table.Flush(); err != nil {
		r.b.Fatal(err)
	}
}

func TestMedianOfOddAndEvenCounts(t *testing.T) {
	r := &row{samples: map[tool][]sample{floor: {{moves: 9}, {moves: 1}, {moves: 2}}, kubectl: {{moves: 4}, {moves: 2}}}}
	harness.Equal(t, "medians", []float64{r.median(floor, moves), r.median(kubectl, moves)}, []float64{2, 3})
}
