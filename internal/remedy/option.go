package remedy

import (
	"slices"
	"strings"
)

// Option is a field of a plan, for which some verbs have a flag. As a phrase, it is the name of the one or the other.
type Option int

// The options that a fix may name.
const (
	AcceptPending Option = iota
	Batch
	Cordon
	Effect
	GracePeriod
	OutOfService
	PodSelector
	Replaces
	ScaleUp
	Selector
	Steer
	Surge
	Timeout
	To
	WaitForJobs
)

// Spelling is how an option is written.
type Spelling struct {
	Field string
	// OnDrain says that the field is one of a drain step.
	OnDrain bool
	// Flag has no dashes, and Verbs are those that take it. Bare says that it takes no value.
	Flag  string
	Verbs []Verb
	Bare  bool
	// OnByDefault says that it is off only for a caller who has said so.
	OnByDefault bool
}

// Spellings is indexed by Option.
func Spellings() []Spelling {
	evicting := []Verb{Drain, Taint}
	all := []Verb{Drain, Taint, Restore, Drainable}
	return []Spelling{
		AcceptPending: {Field: "acceptPending", Flag: "accept-pending", Verbs: all, Bare: true},
		Batch:         {Field: "batch", OnDrain: true, Flag: "batch", Verbs: []Verb{Drain}},
		Cordon:        {Field: "cordon", OnDrain: true},
		Effect:        {Field: "effect", OnDrain: true},
		GracePeriod:   {Field: "gracePeriod", OnDrain: true, Flag: "grace-period", Verbs: evicting},
		OutOfService:  {Field: "outOfService", OnDrain: true, Flag: "out-of-service", Verbs: []Verb{Drain}, Bare: true},
		PodSelector:   {Field: "podSelector", OnDrain: true, Flag: "pod-selector", Verbs: []Verb{Drain}},
		Replaces:      {Field: "replaces", Flag: "overwrite", Verbs: []Verb{Taint}, Bare: true},
		ScaleUp:       {Field: "scaleUp", OnDrain: true, Flag: "scale-up", Verbs: evicting, Bare: true},
		Selector:      {Field: "nodes.selector", Flag: "selector", Verbs: all},
		Steer:         {Field: "steer", OnDrain: true, Flag: "steer", Verbs: evicting, Bare: true},
		Surge:         {Field: "surge", OnDrain: true, Flag: "surge", Verbs: evicting, Bare: true, OnByDefault: true},
		Timeout:       {Field: "timeout", OnDrain: true, Flag: "timeout", Verbs: evicting},
		To:            {Field: "to", OnDrain: true, Flag: "to", Verbs: evicting},
		WaitForJobs:   {Field: "waitForJobs", OnDrain: true, Flag: "wait-for-jobs", Verbs: evicting},
	}
}

func (o Option) spelling() Spelling { return Spellings()[o] }

func (o Option) wordFor(c Caller) (string, bool) {
	s := o.spelling()
	verb := c.Verb
	if verb == Plan {
		return s.Field, true
	}
	if verb == Drainable && s.OnDrain {
		verb = Drain
	}
	return "--" + s.Flag, slices.Contains(s.Verbs, verb)
}

// OfDrain reads like "the drain's gracePeriod", or "--grace-period".
func OfDrain(o Option) Phrase {
	return perVerb{plan: Format("the drain's %s", o), drainable: Format("the drain's %s", o), flags: o}
}

// Using is text that makes sense only to a caller that has the option.
func Using(o Option, text string) Phrase { return using{o, text} }

type using struct {
	option Option
	text   string
}

func (u using) wordFor(c Caller) (string, bool) {
	_, ok := u.option.wordFor(c)
	return u.text, ok
}

// Setting is an option with a value. As a phrase, it reads like "timeout: 1h", or "--timeout=1h".
type Setting struct {
	Option Option
	Value  string
}

// On is the setting that switches an option on.
func On(o Option) Setting { return Setting{o, "true"} }

func (s Setting) wordFor(c Caller) (string, bool) {
	name, ok := s.Option.wordFor(c)
	switch {
	case c.Verb == Plan:
		return name + ": " + s.Value, ok
	case s.Option.spelling().Bare && s == On(s.Option):
		return name, ok
	}
	return name + "=" + s.Value, ok
}

// Set reads like "set steer: true on the drain", or "pass --steer". For a default, it reads like "leave out --surge=false".
func Set(s Setting) Phrase {
	if s.Option.spelling().OnByDefault && s == On(s.Option) {
		off := Setting{s.Option, "false"}
		return perVerb{plan: Format("take %s out of the drain", off), drainable: Format("drain without %s", off), flags: Format("leave out %s", off)}
	}
	if !s.Option.spelling().OnDrain {
		return perVerb{plan: Format("set %s", s), drainable: Format("pass %s", s), flags: Format("pass %s", s)}
	}
	return perVerb{plan: Format("set %s on the drain", s), drainable: Format("drain with %s", s), flags: Format("pass %s", s)}
}

// With reads like "with drain: {waitForJobs: 30m}", or "with --wait-for-jobs=30m".
func With(settings ...Setting) Phrase {
	with := Format("with %s", drainSettings(settings))
	return perVerb{plan: with, drainable: Format("by a drain %s", with), flags: with}
}

// DrainWith gives the same settings as a line to paste.
func DrainWith(settings ...Setting) Phrase {
	line := drainSettings(settings)
	return perVerb{plan: line, drainable: Format("%s %s", Taintctl(string(Drain), "NODE"), line), flags: line}
}

type drainSettings []Setting

func (d drainSettings) wordFor(c Caller) (string, bool) {
	var texts []string
	for _, setting := range d {
		text, ok := setting.wordFor(c)
		if !ok {
			return "", false
		}
		texts = append(texts, text)
	}
	if c.Verb == Plan {
		return "drain: {" + strings.Join(texts, ", ") + "}", true
	}
	return strings.Join(texts, " "), true
}

// perVerb is worded in one way for a plan, in one for drainable, and in one for the other verbs.
type perVerb struct{ plan, drainable, flags Phrase }

func (p perVerb) wordFor(c Caller) (string, bool) {
	if c.Verb == Plan {
		return p.plan.wordFor(c)
	}
	if c.Verb == Drainable {
		return p.drainable.wordFor(c)
	}
	return p.flags.wordFor(c)
}
