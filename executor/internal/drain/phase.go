package drain

// phase is how far a pod's move has come.
type phase int

const (
	// waiting has no request that stands: none was sent, or the last was refused.
	waiting phase = iota

	// releasing, replacing and returning are only for a pod that holds its room. It serves through all three.

	// releasing has the request in flight that starts its replacement.
	releasing
	// replacing waits for that replacement, and then for leave to go.
	replacing
	// returning has the request in flight that gives it back.
	returning

	// asking has a request to leave in flight.
	asking
	// unconfirmed has had a request that may have taken effect and lost its reply.
	unconfirmed
	// askingAgain is unconfirmed, with another request in flight.
	askingAgain
	// granted needs no further request. The pod has yet to go.
	granted
)

// step is what a request asks for.
type step int

const (
	leave step = iota
	release
	giveBack
)

// begun reports whether the move is under way, so that its method is fixed and its replacement is due.
func (p phase) begun() bool { return p != waiting }

// going reports whether the pod must be counted as leaving.
func (p phase) going() bool { return p >= asking }

func (p phase) inFlight() bool {
	return p == releasing || p == returning || p == asking || p == askingAgain
}

// afterSending is the phase once a request has been sent.
func (p phase) afterSending(s step) phase {
	switch {
	case s == release:
		return releasing
	case s == giveBack:
		return returning
	case p == unconfirmed:
		return askingAgain
	}
	return asking
}
