package state

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/mark"
)

func TestExpired(t *testing.T) {
	now := clustertest.Now()
	old := now.Add(-keptFor - time.Second)
	records := map[string]Stored{}
	for name, r := range map[string]Record{
		"old":            {AdHoc: true, State: event.StateSucceeded, Updated: old},
		"old-stopped":    {AdHoc: true, State: event.StateStopped, Updated: old},
		"drain-0123abcd": {State: event.StateSucceeded, Updated: old},
		"taint-0123abcd": {SafeDefaults: true, State: event.StateSucceeded, Updated: old},
		"from-a-file":    {State: event.StateSucceeded, Updated: old},
		"killed":         {AdHoc: true, State: event.StateRunning, Updated: old},
		"in-use":         {AdHoc: true, State: event.StateSucceeded, Updated: old},
		"swept":          {AdHoc: true, State: event.StateSucceeded, Updated: old, Swept: map[string]mark.Mark{"n1": {}}},
	} {
		records[name] = Stored{Record: &r}
	}
	records["damaged"] = Stored{}
	for i := range keptAdHoc + 1 {
		records[fmt.Sprint("recent-", i)] = Stored{Record: &Record{AdHoc: true, State: event.StateSucceeded, Updated: now.Add(-time.Duration(i) * time.Hour)}}
	}

	got := Expired(records, func(plan string) bool { return plan == "in-use" }, now)

	if want := []string{"recent-100", "drain-0123abcd", "old", "old-stopped"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
