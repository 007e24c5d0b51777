package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// These limits hold for a snapshot, and for all the manifests together. docs/ci.md states the main ones.
const (
	maxBytes   = 16 << 30
	maxObjects = 2_000_000
	// maxObjectBytes is ten times what etcd stores by default, since kubectl indents what it saves.
	maxObjectBytes = 16 << 20
	// maxEntries bounds what one object decodes to: the three bytes of "{}," can make a whole Container.
	maxEntries  = 200_000
	maxMappings = 30_000
	// maxYAMLBrackets and maxYAMLCommas do the same for the tree of a YAML document, which is built before its kind is known.
	maxYAMLBrackets, maxYAMLCommas = 150_000, 1_000_000
	maxReplicas                    = 200_000
	maxYAMLDepth                   = 200
	maxListDepth                   = 8
	maxQuantity                    = 64
	aliasReserve                   = 4 << 20
	aliasFactor                    = 10
	aliasValueFee                  = 32
)

var (
	errTooLarge = fmt.Errorf("the input is over the limit of %d GiB: save only the kinds that taintctl reads", maxBytes>>30)
	errTooMany  = fmt.Errorf("the input has more than the limit of %d objects: save only the kinds that taintctl reads", maxObjects)
	errTooLong  = fmt.Errorf("no object ends within the limit of %d MiB: if this is a saved cluster, save it again with kubectl get -o json", maxObjectBytes>>20)
)

// usage is how much of each limit the input has taken.
type usage struct {
	bytes   int64
	objects int
	// pending counts the bytes since the last object was handed on.
	pending int
	// aliases is how many bytes YAML aliases have added beyond what the size of their text allows.
	aliases int
}

func (u *usage) countObject() error {
	u.objects++
	if u.objects > maxObjects {
		return errTooMany
	}
	return nil
}

// metered is a reader that fails once the input is past a limit.
type metered struct {
	io.Reader
	used *usage
}

func (m metered) Read(p []byte) (int, error) {
	switch {
	case m.used.bytes > maxBytes:
		return 0, errTooLarge
	case m.used.pending > maxObjectBytes:
		return 0, errTooLong
	}
	n, err := m.Reader.Read(p[:min(len(p), 64<<10)])
	m.used.bytes += int64(n)
	m.used.pending += n
	return n, err
}

// checkObject refuses JSON that would take far more time or memory to decode into a value of the type than its size suggests.
func checkObject(text []byte, into reflect.Type) error {
	if bytes.Count(text, []byte(",")) > maxEntries || bytes.Count(text, []byte("{")) > maxMappings {
		return fmt.Errorf("it has more than the limit of %d fields and list items or of %d mappings, which no cluster would store: leave it out", maxEntries, maxMappings)
	}
	if !mayHoldVastNumber(text) {
		return nil
	}
	return checkQuantities(text, into, "")
}

// mayHoldVastNumber is a quick look for what vastQuantity matches. A hash or a UID can look the same.
func mayHoldVastNumber(text []byte) bool {
	digits := 0
	for i, c := range text {
		if c >= '0' && c <= '9' {
			digits++
			if digits > maxQuantity {
				return true
			}
			continue
		}
		if digits > 2 && c != '-' && (c < 'a' || c > 'f') && i > digits {
			if before := text[i-digits-1]; before == 'e' || before == 'E' || before == '-' || before == '+' {
				return true
			}
		}
		digits = 0
	}
	return false
}

// vastQuantity matches those that ParseQuantity, or a sum of them, would spend minutes multiplying out.
var vastQuantity = regexp.MustCompile(fmt.Sprintf(`[0-9]{%d}|[eE][-+]?0*[1-9][0-9][0-9]`, maxQuantity+1))

// checkQuantities follows the type to each quantity in the JSON. What does not fit the type is left for the decoder to report.
func checkQuantities(text []byte, t reflect.Type, path string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[resource.Quantity]() {
		if vastQuantity.Match(text) {
			return fmt.Errorf("%s is past the limits of a quantity (%d digits, and an exponent from -99 to 99): write one such as 500m or 2Gi",
				strings.TrimPrefix(path, "."), maxQuantity)
		}
		return nil
	}
	// Tokens, unlike a map, show every value of a repeated key, and the decoder parses them all.
	members := json.NewDecoder(bytes.NewReader(text))
	start, _ := members.Token()
	for (start == json.Delim('{') || start == json.Delim('[')) && members.More() {
		var name string
		if start == json.Delim('{') {
			key, _ := members.Token()
			name, _ = key.(string)
		}
		var value json.RawMessage
		if err := members.Decode(&value); err != nil {
			return err
		}
		if member := memberType(t, name); member != nil && mayHoldVastNumber(append(value, ' ')) {
			if err := checkQuantities(value, member, strings.TrimSuffix(path+"."+name, ".")); err != nil {
				return err
			}
		}
	}
	return nil
}

// memberType is that of an item of a list or a map, or of the struct's field with this JSON name. It is nil if there is none.
func memberType(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		return t.Elem()
	}
	if t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name {
				return field.Type
			}
		}
	}
	return nil
}
