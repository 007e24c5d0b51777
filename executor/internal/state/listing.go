package state

import (
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/mark"
)

// Listing is the records of one namespace, by plan. Most are of runs that have long finished, so each is unpacked only when it is asked for.
type Listing map[string]listed

type listed struct {
	finished bool
	open     func() Stored
}

func listingOf(configMaps []corev1.ConfigMap) Listing {
	l := Listing{}
	for i := range configMaps {
		if cm, name := &configMaps[i], configMaps[i].Labels[mark.PlanLabel]; cm.Name == mark.StateName(name) {
			finished := cm.Data[formatKey] == strconv.Itoa(recordFormat) && event.State(cm.Data[stateKey]).Finished()
			l[name] = listed{finished: finished, open: sync.OnceValue(func() Stored { return Open(cm) })}
		}
	}
	return l
}

// Get returns the record of the named plan.
func (l Listing) Get(name string) Stored {
	if found, ok := l[name]; ok {
		return found.open()
	}
	return Stored{}
}

// All returns every record.
func (l Listing) All() map[string]Stored {
	all := map[string]Stored{}
	for name, found := range l {
		all[name] = found.open()
	}
	return all
}

// Unfinished returns the records that can be read, of the runs that have not let go of their nodes.
func (l Listing) Unfinished() map[string]Stored {
	unfinished := map[string]Stored{}
	for name, found := range l {
		if !found.finished && found.open().Unfinished() {
			unfinished[name] = found.open()
		}
	}
	return unfinished
}
