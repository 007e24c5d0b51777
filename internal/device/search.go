package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// The allocator backtracks, and is exponential on some requests. So a search is bounded by its steps, which give the same answer on any machine.
const (
	// A search gets manySteps until patientFor searches have been cut short, and then fewSteps.
	manySteps, fewSteps, patientFor = 20_000, 500, 20
	// longestSearch is the scheduler's own limit.
	longestSearch = 10 * time.Second
)

// expressions are compiled once for all models: a drain builds one for each decision.
var expressions = sync.OnceValue(func() *cel.Cache {
	return cel.NewCache(256, cel.Features{EnableConsumableCapacity: true, EnableListTypeAttributes: true})
})

// allFeatures are on because an API server drops the fields of those that it has turned off.
func allFeatures() structured.Features {
	return structured.Features{
		AdminAccess: true, CompatibilityGroups: true, ConsumableCapacity: true, DerivedAttributes: true, DeviceBindingAndStatus: true, DeviceTaints: true,
		FractionalCapacityRange: true, ListTypeAttributes: true, OptionalNodeOperations: true, PartitionableDevices: true, PrioritizedList: true,
	}
}

// searcher counts, and then asks the allocator.
type searcher struct {
	snapshot *cluster.Snapshot
	cutShort int
}

// run never answers Taken.
func (s *searcher) run(at *site, node *corev1.Node, claims []*resourcev1.ResourceClaim, state structured.AllocatedState) Answer {
	if len(claims) == 0 {
		return Answer{Verdict: Fits}
	}
	c := s.count(at, claims, state)
	if c.missingClass != "" {
		return Answer{Verdict: Invalid, Detail: "the DeviceClass " + c.missingClass + " does not exist"}
	}
	if c.tooFew {
		return Answer{Verdict: Absent, Detail: c.taint}
	}

	ctx, cancel := context.WithTimeout(context.Background(), longestSearch)
	defer cancel()
	bounded := &stepLimit{Context: ctx, left: manySteps, cancel: cancel}
	if s.cutShort >= patientFor {
		bounded.left = fewSteps
	}
	var allocations []resourcev1.AllocationResult
	allocator, err := structured.NewAllocator(ctx, allFeatures(), state, classLister{s.snapshot}, at.slices, expressions())
	if err == nil {
		allocations, err = allocator.Allocate(bounded, node, claims)
	}
	switch {
	case err == nil && len(allocations) == len(claims):
		return Answer{Verdict: Fits, allocations: allocations}
	case ctx.Err() != nil:
		s.cutShort++
		return Answer{Verdict: CutShort}
	case err == nil, errors.Is(err, structured.ErrFailedAllocationOnNode):
		return Answer{Verdict: Absent, Detail: c.taint}
	}
	return Answer{Verdict: Invalid, Detail: words.OneLine(err.Error())}
}

// stepLimit ends after so many calls of Err, of which the allocator makes one at each step.
type stepLimit struct {
	context.Context
	left   int
	cancel context.CancelFunc
}

func (l *stepLimit) Err() error {
	l.left--
	if l.left < 0 {
		l.cancel()
	}
	return l.Context.Err()
}

// tally is what counting shows.
type tally struct {
	tooFew       bool
	missingClass string
	// taint keeps a request from a device that it would otherwise take.
	taint string
}

// count finds the requests, alone or together, that want more devices than are free. The allocator would try every way to prove that.
func (s *searcher) count(at *site, claims []*resourcev1.ResourceClaim, state structured.AllocatedState) (c tally) {
	wanted, forAny, shareable := 0, sets.New[int](), false
	for _, claim := range claims {
		for _, request := range claim.Spec.Devices.Requests {
			options, met := optionsOf(request), false
			for _, o := range options {
				usable := s.usable(at, o, state, &c)
				forAny.Insert(usable...)
				shares := slices.ContainsFunc(usable, func(i int) bool { return at.devices[i].shareable() })
				met, shareable = met || shares || len(usable) >= o.takes, shareable || shares
			}
			wanted += fewest(options)
			c.tooFew = c.tooFew || !met
		}
	}
	c.tooFew = c.tooFew || !shareable && forAny.Len() < wanted
	return c
}

// usable lists the places of the free devices that the option could take, and notes in the tally what stands in its way.
func (s *searcher) usable(at *site, o option, state structured.AllocatedState, c *tally) (usable []int) {
	class := s.snapshot.DeviceClass(o.class)
	if class == nil {
		c.missingClass = o.class
		return nil
	}
	selectors := slices.Concat(class.Spec.Selectors, o.selectors)
	for i, d := range at.devices {
		if !at.selects(selectors, i) {
			continue
		}
		barring := slices.IndexFunc(d.Taints, func(t resourcev1.DeviceTaint) bool { return Hard(t) && !o.tolerates(t) })
		switch {
		case barring >= 0:
			c.taint = Taint{DeviceTaint: d.Taints[barring]}.String()
		case !state.AllocatedDevices.Has(d.id):
			usable = append(usable, i)
		}
	}
	return usable
}

// selects reports whether all the selectors match the device in that place.
func (at *site) selects(selectors []resourcev1.DeviceSelector, place int) bool {
	return !slices.ContainsFunc(selectors, func(selector resourcev1.DeviceSelector) bool {
		return selector.CEL != nil && !at.matching(selector.CEL.Expression)[place]
	})
}

func (at *site) matching(expression string) []bool {
	if at.matches[expression] == nil {
		for _, d := range at.devices {
			at.matches[expression] = append(at.matches[expression], maySelect(expression, d.id.Driver.String(), d.Device))
		}
	}
	return at.matches[expression]
}

// maySelect takes an expression that fails to select the device, so that the allocator gets to report it.
func maySelect(expression, driver string, d *resourcev1.Device) bool {
	compiled := expressions().GetOrCompile(expression)
	if compiled.Error != nil {
		return true
	}
	input := cel.Device{Driver: driver, AllowMultipleAllocations: d.AllowMultipleAllocations, Attributes: d.Attributes, Capacity: d.Capacity}
	matches, _, err := compiled.DeviceMatches(context.Background(), input)
	return matches || err != nil
}

type classLister struct{ snapshot *cluster.Snapshot }

func (l classLister) List() ([]*resourcev1.DeviceClass, error) {
	return l.snapshot.DeviceClasses(), nil
}

func (l classLister) Get(name string) (*resourcev1.DeviceClass, error) {
	if class := l.snapshot.DeviceClass(name); class != nil {
		return class, nil
	}
	return nil, fmt.Errorf("the DeviceClass %s does not exist", name)
}
