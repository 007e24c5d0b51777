package tui

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/report"
)

// spelling is one way to write a set of node names, in which no two read the same.
type spelling struct {
	labels map[string]string
	// width is that of the widest label.
	width int
}

// of gives a name from outside the set whole.
func (s spelling) of(name string) string {
	if label, ok := s.labels[name]; ok {
		return label
	}
	return report.Clean(name)
}

func (s spelling) ofAll(names []string) (labels []string) {
	for _, name := range names {
		labels = append(labels, s.of(name))
	}
	return labels
}

// spellings has the whole names first, and then ever narrower ways to write them.
type spellings []spelling

func spellingsOf(names []string) spellings {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	whole := make([]string, len(names))
	for i, name := range names {
		whole[i] = report.Clean(name)
	}
	all := spellings{newSpelling(names, whole)}
	add := func(labels []string) {
		if s := newSpelling(names, labels); s.width < all[len(all)-1].width && distinct(labels) {
			all = append(all, s)
		}
	}
	hosts := withoutDomains(whole)
	parts := split(hosts, nameParts)
	add(hosts)
	add(elide(parts, sharedEnds(parts, false)))
	add(elide(parts, sharedEnds(parts, true)))
	add(elide(parts, sharedRuns(parts)))
	// A cut inside a word is hard to read, so it comes last and only for names that are still long.
	if all[len(all)-1].width > report.ShortName {
		letters := split(hosts, func(name string) []string { return strings.Split(name, "") })
		add(elide(letters, sharedRuns(letters)))
	}
	return all
}

func newSpelling(names, labels []string) spelling {
	s := spelling{labels: make(map[string]string, len(names)), width: 1}
	for i, name := range names {
		s.labels[name] = labels[i]
		s.width = max(s.width, cells(labels[i]))
	}
	return s
}

func distinct(labels []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(labels)))) == len(labels)
}

func (all spellings) has(name string) bool {
	_, ok := all.within(0).labels[name]
	return ok
}

// from leaves out the spellings that are wider than width, but never the narrowest.
func (all spellings) from(width int) spellings {
	if len(all) == 0 {
		return spellings{{width: 1}}
	}
	for len(all) > 1 && all[0].width > width {
		all = all[1:]
	}
	return all
}

// within is the fullest spelling that fits, or else the narrowest.
func (all spellings) within(width int) spelling { return all.from(width)[0] }

// fit writes one name as fully as the width allows.
func (all spellings) fit(name string, width int) string {
	return shorten(all.within(width).of(name), width)
}

// inSentence shortens long node names in a sentence that is wider than width.
func (all spellings) inSentence(text string, width int) string {
	text = report.Clean(text)
	if len(all) == 0 || all[0].width <= report.ShortName {
		return text
	}
	if cells(text) <= width {
		return text
	}
	// A narrower spelling tells only these names apart, and could be taken for another node of the cluster.
	s, words := all.within(report.ShortName), strings.Split(text, " ")
	for i, word := range words {
		name := strings.Trim(word, ",:;()")
		words[i] = strings.Replace(word, name, s.of(name), 1)
	}
	return strings.Join(words, " ")
}
