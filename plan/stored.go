package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// MarshalJSON gives the plan in the plan format with every default spelled out,
// so Parse reads it back, and two plans that mean the same give the same bytes. Dir is left out.
func (p *Plan) MarshalJSON() ([]byte, error) { return planCodec().write(*p), nil }

// UnmarshalJSON reads what MarshalJSON gave, in this release or an earlier one. It fills in the defaults
// of absent fields but applies none of Parse's rules and limits, which may have grown stricter since the plan
// was stored. It refuses damaged input, and the fields, steps and choices of a newer release. Dir is not changed.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var document any
	if err := json.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("the stored plan is damaged: %w", err)
	}
	found := &collector{stored: true}
	read := planCodec().read(input{jsonValue(document), "the plan", found})
	if len(found.problems) > 0 {
		return fmt.Errorf("the stored plan is damaged, or from a newer taintctl: %s", found.problems[0].Message)
	}
	read.Dir = p.Dir
	*p = read
	return nil
}

// jsonValue converts what encoding/json decoded.
func jsonValue(decoded any) *value {
	switch decoded := decoded.(type) {
	case nil:
		return &value{shape: nullShape}
	case []any:
		return &value{shape: listShape, items: convert(decoded, jsonValue)}
	case map[string]any:
		toEntry := func(key string) entry { return entry{jsonValue(key), jsonValue(decoded[key])} }
		return &value{shape: mapShape, entries: convert(slices.Sorted(maps.Keys(decoded)), toEntry)}
	case float64:
		return &value{shape: textShape, text: strconv.FormatFloat(decoded, 'f', -1, 64)}
	default:
		return &value{shape: textShape, text: fmt.Sprint(decoded)}
	}
}
