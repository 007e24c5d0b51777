package remedy

import "fmt"

// Phrase is a part of a fix.
type Phrase interface {
	// wordFor reports false if the caller has no way to do what the phrase says. A plan always has one.
	wordFor(c Caller) (string, bool)
}

// Text reads the same for every caller, so it must name no field of a plan and no flag of one command.
type Text string

func (t Text) wordFor(Caller) (string, bool) { return string(t), true }

// PlanOnly is text that only the author of a plan can follow.
type PlanOnly string

func (t PlanOnly) wordFor(c Caller) (string, bool) { return string(t), c.Verb == Plan }

// TaintOnly is text that only a caller of the taint command can follow.
type TaintOnly string

func (t TaintOnly) wordFor(c Caller) (string, bool) { return string(t), c.Verb == Taint }

// Plain words the phrases for a plan, and for a program that was given no flags.
func Plain(phrases ...Phrase) []string {
	texts, _ := wordAll(Caller{}, phrases)
	return texts
}

// Lines makes a phrase of each line.
func Lines(lines ...string) []Phrase {
	phrases := make([]Phrase, len(lines))
	for i, line := range lines {
		phrases[i] = Text(line)
	}
	return phrases
}

// Format puts a phrase in the place of each %s. A caller can follow it only if it can follow them all.
func Format(format string, phrases ...Phrase) Phrase { return formatted{format, phrases} }

type formatted struct {
	format  string
	phrases []Phrase
}

func (f formatted) wordFor(c Caller) (string, bool) {
	texts, ok := wordAll(c, f.phrases)
	if !ok {
		return "", false
	}
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = text
	}
	return fmt.Sprintf(f.format, args...), true
}

// FirstOf is the first of the phrases that the caller can follow.
func FirstOf(phrases ...Phrase) Phrase { return alternatives(phrases) }

// Optional is left out for a caller that cannot follow it.
func Optional(phrase Phrase) Phrase { return FirstOf(phrase, Text("")) }

type alternatives []Phrase

func (a alternatives) wordFor(c Caller) (string, bool) {
	for _, phrase := range a {
		if text, ok := phrase.wordFor(c); ok {
			return text, true
		}
	}
	return "", false
}

func wordAll(c Caller, phrases []Phrase) ([]string, bool) {
	texts := make([]string, len(phrases))
	for i, phrase := range phrases {
		text, ok := phrase.wordFor(c)
		if !ok {
			return nil, false
		}
		texts[i] = text
	}
	return texts, true
}
