package drain

// phase is how far the request to move a pod has come.
type phase int

const (
	// waiting has no request that stands: none was sent, or the last was refused.
	waiting phase = iota
	// asking has a request in flight.
	asking
	// unconfirmed has had a request that may have taken effect and lost its reply.
	unconfirmed
	// askingAgain is unconfirmed, with another request in flight.
	askingAgain
	// granted needs no further request. The pod has yet to go.
	granted
)

// going reports whether the pod must be counted as leaving.
func (p phase) going() bool { return p != waiting }

func (p phase) inFlight() bool { return p == asking || p == askingAgain }

// afterSending is the phase once a request has been sent.
func (p phase) afterSending() phase {
	if p == unconfirmed {
		return askingAgain
	}
	return asking
}

// afterFailure is the phase once the request in flight is known to have had no effect. An earlier one may still have had some.
func (p phase) afterFailure() phase {
	if p == askingAgain {
		return unconfirmed
	}
	return waiting
}
