package state

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/executor/event"
)

const (
	// keptRuns counts the record's own run too.
	keptRuns = 10
	// maxHistory is the most of the ConfigMap that the earlier runs take.
	maxHistory = 256 << 10
)

// packedHistory is the reports of a plan's earlier runs, oldest first. It has a key of its own in the ConfigMap,
// so that it is packed once a run and not at every checkpoint, and so that damage to it costs nothing else.
type packedHistory []byte

func (h packedHistory) reports() (reports []event.RunReport) {
	if len(h) == 0 || unpack(h, &reports) != nil {
		return nil
	}
	return reports[max(0, len(reports)-keptRuns):]
}

// packHistory leaves out the details of the oldest runs, and then those runs, until the rest fits in so many bytes.
func packHistory(reports []event.RunReport, room int) packedHistory {
	reports = slices.Clone(reports[max(0, len(reports)-keptRuns):])
	for trimmed := 0; len(reports) > 0; trimmed++ {
		if packed, err := pack(reports); err == nil && len(packed) <= room {
			return packed
		}
		if trimmed < len(reports) {
			reports[trimmed] = summary(reports[trimmed])
		} else {
			reports = reports[1:]
		}
	}
	return nil
}

func summary(r event.RunReport) event.RunReport {
	if r.Cause != nil {
		headline, _, _ := strings.Cut(r.Cause.Message, "\n")
		r.Cause = &event.Cause{Reason: r.Cause.Reason, Message: headline}
	}
	r.Plan, r.Skipped, r.DoneEarlier, r.RunLog = nil, nil, nil, onlyActions(r.RunLog)
	return r
}

func onlyActions(log event.RunLog) event.RunLog {
	return event.RunLog{Actions: log.Actions, Trimmed: true}
}

// Reports returns those of the last runs, oldest first. The record's own run is among them.
func Reports(r *Record) []event.RunReport {
	own := event.RunReport{
		Run: r.Run, State: r.State, Cluster: r.Cluster, Cause: r.Cause, By: r.By, Started: r.Started, Updated: r.Updated,
		Plan: r.PlanJSON, Targets: len(r.Targets), Moved: r.Moved, Skipped: r.LeftOut.Skipped, DoneEarlier: r.DoneEarlier(), RunLog: r.Log,
	}
	reports := r.history.reports()
	// A rollback of an earlier run has taken the record over, whose plan and counts are still those of the latest.
	if i := slices.IndexFunc(reports, func(e event.RunReport) bool { return e.Run == r.Run }); i >= 0 {
		own.Plan, own.Targets, own.Moved, own.Skipped = reports[i].Plan, reports[i].Targets, reports[i].Moved, reports[i].Skipped
		own.DoneEarlier = reports[i].DoneEarlier
		reports[i] = own
		return reports
	}
	return append(reports[max(0, len(reports)-keptRuns+1):], own)
}
