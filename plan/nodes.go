package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Nodes chooses the targets.
type Nodes struct {
	// Selector is a kubectl label selector that is known to parse, or empty.
	Selector string
	// Names is sorted.
	Names  []string
	Canary string
	// All chooses every node, and goes with neither Selector nor Names.
	All bool
}

func nodesCodec() codec[Nodes] {
	name := checkedText("a node's name", checkNodeName)
	f := object("{selector: pool=batch} or {names: [node-1, node-2]}",
		newField("selector", scalar(`a selector as for kubectl -l, such as pool=batch or "pool in (a,b),!spot"`, parseSelector, unchanged),
			func(n *Nodes) *string { return &n.Selector },
			"A label selector, as for kubectl -l. With names as well, a node must match both."),
		newField("names", orSingleItem(unique(nonEmptyList(name, "name a node, or leave it out"), unchanged)),
			func(n *Nodes) *[]string { return &n.Names },
			"The nodes, by name."),
		newField("all", boolean(), func(n *Nodes) *bool { return &n.All },
			"Chooses every node.").withDefault("false"),
		newField("canary", name, func(n *Nodes) *string { return &n.Canary },
			"The node that goes first. The rest follow by zone, then name."),
	).afterRead(func(_ input, n *Nodes) { slices.Sort(n.Names) }).validate(func(in input, n *Nodes) {
		switch {
		case n.All && (n.Selector != "" || len(n.Names) > 0):
			in.get("all").failf("it chooses every node: remove it, or remove selector and names")
		case n.Selector == "" && len(n.Names) == 0 && !n.All:
			in.failf("no nodes are chosen: add selector or names")
		case n.Canary != "" && len(n.Names) > 0 && !slices.Contains(n.Names, n.Canary):
			fix := "add it there, or choose one of them"
			if meant := nearest(n.Canary, n.Names); meant != "" {
				fix += ", such as " + meant
			}
			in.get("canary").failf("%s is not among names: %s", quote(n.Canary), fix)
		}
	})
	f.schema.AnyOf = []schema{{Required: []string{"selector"}}, {Required: []string{"names"}}, {Required: []string{"all"}}}
	return f
}

func parseSelector(text string) (string, error) {
	selector, err := labels.Parse(text)
	if err != nil || selector.Empty() {
		return "", fmt.Errorf(`%s is not a label selector: write it as for kubectl -l, such as pool=batch or "pool in (a,b),!spot"`, quote(text))
	}
	// The library's own order is not stable among terms that share a key.
	requirements, _ := selector.Requirements()
	terms := convert(requirements, func(r labels.Requirement) string { return r.String() })
	slices.Sort(terms)
	return strings.Join(terms, ","), nil
}

func checkNodeName(name string) error {
	switch {
	case strings.ContainsAny(name, ", \n"):
		return fmt.Errorf("%s is not one name: write several as a list, as in [node-1, node-2]", quote(name))
	case strings.HasPrefix(name, "node/"):
		return fmt.Errorf("%s is not a node's name: leave out node/", quote(name))
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return fmt.Errorf("%s is not a node's name: use lower-case letters, digits, '-' and '.'; for a pattern, label the nodes and use selector", quote(name))
	}
	return nil
}
