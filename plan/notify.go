package plan

import "slices"

// Notify is a webhook that is told how a run goes.
type Notify struct {
	// URLEnv is the environment variable that holds the URL.
	URLEnv string
	// Events is empty for all.
	Events []NotifyEvent
}

// NotifyEvent is a moment of a run that a webhook can be told of.
type NotifyEvent string

// The moments.
const (
	NotifyStarted  NotifyEvent = "started"
	NotifyWaiting  NotifyEvent = "waiting"
	NotifyFinished NotifyEvent = "finished"
)

// Wants reports whether the webhook is to be told of the event.
func (n Notify) Wants(event NotifyEvent) bool {
	return len(n.Events) == 0 || slices.Contains(n.Events, event)
}

func notifyCodec() codec[Notify] {
	events := nonEmptyList(enum(NotifyStarted, NotifyWaiting, NotifyFinished), "name an event, or leave it out for all three")
	return object("{urlEnv: SLACK_WEBHOOK}",
		newField("urlEnv", variableName("SLACK_WEBHOOK", "URL"), func(n *Notify) *string { return &n.URLEnv },
			"The environment variable that holds the webhook's URL.").required("SLACK_WEBHOOK"),
		newField("events", orSingleItem(events), func(n *Notify) *[]NotifyEvent { return &n.Events },
			"When to tell it. Without it, at all three."),
	)
}
