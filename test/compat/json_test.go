package compat_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/plan"
)

// A real run leaves many fields empty, so this test fills in every field of the types that are printed.
func TestReleasedJSONFieldsAreKept(t *testing.T) {
	var lines []string
	describe := func(name string, full, sparse any) {
		lines = append(lines, fieldTypes(name, decoded(t, full))...)
		walk(name, decoded(t, sparse), false, func(path string, value any) {
			if value == "" || value == false || value == 0.0 {
				lines = append(lines, path+" is printed when zero")
			}
		})
	}
	full, sparse := filler{scalars: true}, filler{scalars: false}
	for name, printed := range map[string]any{"check": executor.Preview{}, "status": executor.Status{}, "audit": audit.TaintReport{}, "why": audit.WhyReport{}} {
		describe(name, full.like(printed), sparse.like(printed))
	}
	for _, data := range []executor.EventData{
		event.Loading{}, executor.Preview{}, event.Started{}, event.WaveStarted{}, event.WaveFinished{}, executor.NodeChanged{},
		event.PodChanged{}, event.Waiting{}, event.GatesChanged{}, event.ClusterEvent{}, event.HookOutput{},
		event.PauseChanged{}, event.Notice{}, event.RollbackStarted{}, event.RollbackPreview{}, executor.Result{},
	} {
		event := executor.Event{Data: full.like(data).(executor.EventData)}
		describe(fmt.Sprint("event ", decoded(t, event).(map[string]any)["type"], " "), event, executor.Event{Data: sparse.like(data).(executor.EventData)})
	}
	expectKept(t, "json-fields.txt", lines)
}

// The commands that need a cluster are held to their output in test/kind.
func TestReleasedJSONOutputIsKept(t *testing.T) {
	cli := offline(t)
	var lines []string
	for _, command := range []string{"check passes.yaml", "audit", "why trainer -n ml"} {
		args := strings.Fields(command + " --snapshot cluster.yaml -o json")
		var output any
		cli.Run(args...).ExpectExit(0).JSON(&output)
		lines = append(lines, fieldTypes(args[0], output)...)
	}
	expectKept(t, "json-output.txt", lines)
}

// filler makes values in which every list and map has one item and no pointer but that to the plan is nil.
type filler struct {
	// scalars says whether strings, numbers and booleans are set too.
	scalars bool
}

func (f filler) like(example any) any { return f.value(reflect.TypeOf(example)).Interface() }

func (f filler) value(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case t == reflect.TypeFor[*plan.Plan]():
		// TestReleasedPlansMeanTheSame holds the fields of a plan.
	case t == reflect.TypeFor[plan.Step]() && f.scalars:
		return reflect.ValueOf(plan.Step{Kind: plan.StepDrain, Effect: "NoExecute", Cordon: true, For: time.Minute, Command: []string{"x"}, Reboot: true, Adopt: true})
	case t == reflect.TypeFor[plan.Step]():
	case t == reflect.TypeFor[time.Time]() && f.scalars:
		return reflect.ValueOf(time.Unix(1, 0))
	case t.Kind() == reflect.Pointer:
		return f.value(t.Elem()).Addr()
	case t.Kind() == reflect.Slice:
		return reflect.Append(v, f.value(t.Elem()))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(reflect.ValueOf("KEY").Convert(t.Key()), f.value(t.Elem()))
	case t.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				value.Set(f.value(field.Type))
			}
		}
	case !f.scalars:
	case t.Kind() == reflect.String:
		v.SetString("x")
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(t))
	}
	return v
}

// decoded returns the value as a script would see it.
func decoded(t *testing.T, value any) any {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	var document any
	if err := json.Unmarshal(data, &document); err != nil {
		t.Fatal(err)
	}
	return document
}

func fieldTypes(name string, document any) []string {
	names := map[reflect.Kind]string{reflect.Map: "an object", reflect.Slice: "a list", reflect.String: "a string", reflect.Float64: "a number", reflect.Bool: "a boolean"}
	var lines []string
	walk(name, document, false, func(path string, value any) {
		if value != nil {
			lines = append(lines, path+" is "+names[reflect.TypeOf(value).Kind()])
		}
	})
	return lines
}

// walk visits every value of a JSON document under a path such as .steps[].drain, or .steps[2].drain if indexed.
func walk(path string, value any, indexed bool, visit func(path string, value any)) {
	visit(strings.TrimSpace(path), value)
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			walk(path+"."+key, field, indexed, visit)
		}
	case []any:
		for i, item := range value {
			index := "[]"
			if indexed {
				index = fmt.Sprintf("[%d]", i)
			}
			walk(path+index, item, indexed, visit)
		}
	}
}
