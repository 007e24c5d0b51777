package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// field is one key of a map that is read into an S.
type field[S any] struct {
	name  string
	read  func(input, *S)
	write func(S) json.RawMessage
	// absent runs in place of read for a map without the key.
	absent func(input, *S)
	// example, on a required field, is the value suggested when the field is missing.
	example string
	schema  schema
}

func newField[S, T any](name string, f codec[T], place func(*S) *T, description string) field[S] {
	f.schema.Description = description
	return field[S]{
		name:   name,
		read:   func(in input, s *S) { *place(s) = f.read(in) },
		write:  func(s S) json.RawMessage { return f.write(*place(&s)) },
		absent: func(input, *S) {},
		schema: f.schema,
	}
}

func (f field[S]) required(example string) field[S] {
	f.example = example
	return f
}

// withDefault makes an absent field read as this text.
func (f field[S]) withDefault(text string) field[S] {
	f.absent = func(in input, s *S) {
		in.value = &value{shape: textShape, text: text, at: in.at}
		f.read(in, s)
	}
	var s S
	f.absent(input{&value{}, f.name, &collector{}}, &s)
	f.schema.Default = f.write(s)
	return f
}

// emptyIfAbsent reads a map that is left out as an empty one.
func (f field[S]) emptyIfAbsent() field[S] {
	f.absent = f.read
	return f
}

// object is a map of the fields. The example shows its shape in messages.
func object[S any](example string, fields ...field[S]) codec[S] {
	described := schema{Type: []string{"object"}, Properties: map[string]schema{}, AdditionalProperties: json.RawMessage("false")}
	names := convert(fields, func(f field[S]) string { return f.name })
	for _, f := range fields {
		described.Properties[f.name] = f.schema
		if f.example != "" {
			described.Required = append(described.Required, f.name)
		}
	}
	read := func(in input) S {
		var s S
		if in.shape != nullShape && !in.expect(mapShape, example) {
			return s
		}
		misspelled := reportUnknownKeys(in, names)
		for _, f := range fields {
			switch {
			case in.has(f.name):
				f.read(in.get(f.name), &s)
			case f.example == "":
				f.absent(in.get(f.name), &s)
			case !slices.Contains(misspelled, f.name):
				in.addf(in.at, "%s is missing from %s: add a line such as %s: %s", f.name, in.name, f.name, f.example)
			}
		}
		return s
	}
	write := func(s S) json.RawMessage {
		var pairs []string
		for _, f := range fields {
			if written := f.write(s); written != nil {
				pairs = append(pairs, `"`+f.name+`":`+string(written))
			}
		}
		return json.RawMessage("{" + strings.Join(pairs, ",") + "}")
	}
	return codec[S]{read, write, described}
}

// reportUnknownKeys reports the keys that are not among the names, and returns the names that were probably meant.
func reportUnknownKeys(in input, names []string) (meant []string) {
	for _, e := range in.entries {
		key := e.key.text
		if slices.Contains(names, key) {
			continue
		}
		if pasted, offset := lookalike(key); pasted != "" {
			in.addf(position{e.key.at.line, e.key.at.column + offset}, "%s", pasted)
			meant = append(meant, nearest(strings.Trim(key, "“”‘’"), names))
			continue
		}
		fix := hintForMisplacedKey(in.name, key)
		name, rest, joined := strings.Cut(key, ":")
		switch {
		case fix != "":
		case joined && slices.Contains(names, name):
			fix = "put a space after the colon, as in " + quote(name+": "+rest)
			meant = append(meant, name)
		case e.value.shape == nullShape && nearest(key, names) == "" && len(in.entries) > 1 && in.entries[0].key.at.line == e.key.at.line:
			fix = "inside {...} a comma ends a value, so put a value that has one in quotes"
		default:
			fix = suggest(key, names)
			meant = append(meant, nearest(key, names))
		}
		in.addf(e.key.at, "unknown field %s in %s: %s", quote(key), in.name, fix)
	}
	return meant
}

// hintForMisplacedKey gives the fix for a key that is not misspelled, but wrongly indented or taken from another format.
func hintForMisplacedKey(parent, key string) string {
	switch parent + "." + key {
	case "the plan.metadata", "the plan.spec":
		return "a plan is flat, so move what is under it to the top level"
	case "the plan.selector", "the plan.names", "the plan.canary":
		return "indent it under nodes"
	case "the plan.soak", "the plan.timeout", "the plan.pendingGrace", "the plan.commands", "the plan.prometheus":
		return "indent it under gates"
	case "the plan.maxUnavailable", "the plan.maxSkipped":
		return "indent it under limits"
	case "the plan.effect":
		return "effects belong to steps, as in - taint: {effect: NoSchedule}"
	case "prometheus.bearerToken", "prometheus.token", "prometheus.password":
		return "a plan is stored in the cluster and holds no secrets; name an environment variable in bearerTokenEnv"
	case "basicAuth.password":
		return "a plan is stored in the cluster and holds no secrets; name an environment variable in passwordEnv"
	case "headers.value":
		return "a plan is stored in the cluster and holds no secrets; name an environment variable in valueEnv"
	case "notify.url":
		return "a plan is stored in the cluster and holds no secrets; name an environment variable in urlEnv"
	case "run.nodes", "run.batch", "run.batchBy", "run.when":
		return "put the run inside an each, which takes " + key
	}
	return ""
}
