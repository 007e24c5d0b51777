package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
)

func TestDowntime(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2027, 3, 3, 12, 0, second, 0, time.UTC) }
	// look is what a process sees at some second. resumes says that it is another than the one before, which was killed.
	type look struct {
		second  int
		sees    gates.Availability
		resumes bool
	}
	up, moved := gates.Availability{InWave: true}, gates.Availability{}
	starting, stopped := gates.Availability{Down: true}, gates.Availability{Down: true, Stopped: true}
	for _, c := range []struct {
		name  string
		looks []look
		want  string
	}{
		{"never down", []look{{0, up, false}, {1, up, false}}, ""},
		{"not the run's doing", []look{{0, starting, false}, {1, up, false}}, ""},
		{"after its move", []look{{0, up, false}, {1, moved, false}, {2, stopped, false}, {3, moved, false}}, ""},
		{"until it is available", []look{{0, up, false}, {1, stopped, false}, {3, starting, false}, {5, up, false}}, "4s"},
		{"moved twice", []look{{0, stopped, false}, {2, up, false}, {3, stopped, false}, {6, up, false}}, "5s"},
		{"still down", []look{{0, stopped, false}, {40, stopped, false}}, "40s, still down"},
		{"down across a resume", []look{{0, stopped, false}, {30, stopped, true}, {31, up, false}}, "31s"},
		{"back before the resume", []look{{0, stopped, false}, {50, gates.Availability{Since: at(7)}, true}}, "7s"},
		{"stopped before the resume", []look{{50, gates.Availability{Down: true, Stopped: true, Since: at(20)}, true}, {51, up, false}}, "31s"},
		{"a node's clock is behind", []look{{10, stopped, false}, {12, gates.Availability{Since: at(1)}, false}}, "2s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := cluster.Ref{Kind: cluster.KindStatefulSet, Namespace: "shop", Name: "db"}
			log := New(&wallclock.Server{})
			for _, look := range c.looks {
				if look.resumes {
					stored := log.Entries()
					log = New(&wallclock.Server{})
					log.Begin(stored, Resume, "me")
				}
				log.NoteAvailability(map[cluster.Ref]gates.Availability{db: look.sees}, at(look.second))
			}
			log.CountOpenOutages()

			var said strings.Builder
			for _, d := range log.Entries().Downtime {
				fmt.Fprintf(&said, "%ds", d.Seconds)
				if !d.StillDownAt.IsZero() {
					said.WriteString(", still down")
				}
			}
			if got := said.String(); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
