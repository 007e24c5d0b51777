package placement

// Verdict is the former name of Fit.
type Verdict = Fit

// Wish is the former name of Hint.
type Wish = Hint

// The former names of PrefersOthers and NotScored.
const (
	Tempted = PrefersOthers
	Unseen  = NotScored
)
