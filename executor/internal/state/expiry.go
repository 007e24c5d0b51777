package state

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
)

// The records of ad hoc runs that hold nothing are kept for so long, and so many of them. docs/recovery.md states these limits.
const (
	keptFor   = 30 * 24 * time.Hour
	keptAdHoc = 100
)

// Releases that did not store AdHoc gave such plans names of this shape.
var adHocName = regexp.MustCompile(`^(drain|restore|taint)-[0-9a-f]{8}$`)

// IsAdHoc reports whether a command made the plan, whose name this is, for that one call.
func (r *Record) IsAdHoc(name string) bool {
	return r.AdHoc || !r.SafeDefaults && adHocName.MatchString(name)
}

// Expired names the plans whose records may be removed. inUse reports whether the cluster still shows anything of a plan.
func Expired(records map[string]Stored, inUse func(plan string) bool, now time.Time) (expired []string) {
	var spent []string
	for name, found := range records {
		if r := found.Record; r != nil && r.IsAdHoc(name) && r.isSpent() && !inUse(name) {
			spent = append(spent, name)
		}
	}
	slices.SortFunc(spent, func(a, b string) int {
		return cmp.Or(records[b].Record.Updated.Compare(records[a].Record.Updated), cmp.Compare(a, b))
	})
	for i, name := range spent {
		if i >= keptAdHoc || now.Sub(records[name].Record.Updated) > keptFor {
			expired = append(expired, name)
		}
	}
	return expired
}

// isSpent reports whether no process is at work on the run, and no rollback of a lasting change needs its record.
func (r *Record) isSpent() bool {
	if !r.State.Finished() && r.State != event.StateStopped {
		return false
	}
	p, err := r.Plan()
	return len(r.Swept) == 0 || err == nil && p.Purpose == plan.Maintenance
}
