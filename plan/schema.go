package plan

import "encoding/json"

// schema is the part of JSON Schema that the codecs need.
type schema struct {
	Dialect              string              `json:"$schema,omitempty"`
	Title                string              `json:"title,omitempty"`
	Description          string              `json:"description,omitempty"`
	Type                 types               `json:"type,omitempty"`
	Default              json.RawMessage     `json:"default,omitempty"`
	Enum                 []string            `json:"enum,omitempty"`
	Pattern              string              `json:"pattern,omitempty"`
	MaxLength            int                 `json:"maxLength,omitempty"`
	Minimum              *int                `json:"minimum,omitempty"`
	Items                *schema             `json:"items,omitempty"`
	MinItems             int                 `json:"minItems,omitempty"`
	Required             []string            `json:"required,omitempty"`
	Dependencies         map[string][]string `json:"dependencies,omitempty"`
	Properties           map[string]schema   `json:"properties,omitempty"`
	MinProperties        int                 `json:"minProperties,omitempty"`
	MaxProperties        int                 `json:"maxProperties,omitempty"`
	AdditionalProperties json.RawMessage     `json:"additionalProperties,omitempty"`
	AnyOf                []schema            `json:"anyOf,omitempty"`
}

type types []string

// MarshalJSON writes a single type bare, which is the only way that some editors read it.
func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// Schema returns the JSON Schema of the plan format. It describes the usual spelling of
// each value: Parse also takes other letter cases, and applies the rules that span fields.
func Schema() []byte {
	root := planCodec().schema
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Dependencies = map[string][]string{"intended": {"taint"}, "exceptions": {"taint"}, "replaces": {"taint"}}
	root.Title = "taintctl plan"
	root.Description = "A staged change to the taints of Kubernetes nodes."
	out, _ := json.MarshalIndent(root, "", "  ") // The schema is a constant, which the tests compile.
	return append(out, '\n')
}
