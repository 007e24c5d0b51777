package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

const barWidth = 20

// Room draws how full the nodes that stay open are now (█), and once the displaced pods have landed (▒).
func Room(r *checks.Report) []Line {
	var rows [][]string
	for _, room := range r.Room {
		if room.Allocatable <= 0 {
			continue
		}
		before, after := float64(room.Before)/float64(room.Allocatable), float64(room.After)/float64(room.Allocatable)
		rows = append(rows, []string{
			Clean(room.Resource), bar(before, after),
			fmt.Sprintf("%3.0f%% → %.0f%% of %s", 100*before, 100*after, quantity(room.Resource, room.Allocatable)),
		})
	}
	if len(rows) == 0 {
		return nil
	}
	title := "requests on the " + words.Count(r.Room[0].Nodes, "node") + " left open, now → after"
	return labelled("Room", append([]string{title}, columns(rows)...)...)
}

func bar(before, after float64) string {
	cells := func(share float64) int { return min(max(int(math.Round(share*barWidth)), 0), barWidth) }
	used := cells(min(before, after))
	return strings.Repeat("█", used) + strings.Repeat("▒", cells(after)-used) + strings.Repeat("·", barWidth-cells(after))
}

func quantity(resource string, amount int64) string {
	short := func(value float64) string { return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) }
	switch {
	case resource == "cpu":
		return short(float64(amount)/1000) + " CPU"
	case resource == "memory", resource == "ephemeral-storage", strings.HasPrefix(resource, "hugepages-"):
		value, units := float64(amount)/(1<<20), []string{"MiB", "GiB", "TiB", "PiB"}
		for value >= 1024 && len(units) > 1 {
			value, units = value/1024, units[1:]
		}
		return short(value) + " " + units[0]
	default:
		return strconv.FormatInt(amount, 10)
	}
}
