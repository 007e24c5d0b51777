package plan

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/taintctl/taintctl/internal/words"
)

// duration is a length of time, which may be zero.
func duration() codec[time.Duration] {
	return scalar("a duration such as 30s, 5m or 1h30m", parseDuration, words.Duration).
		withPattern(`^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`)
}

// positiveDuration is left out of the canonical JSON when zero, which stands for "not set".
func positiveDuration() codec[time.Duration] {
	f := duration().validate(func(in input, d *time.Duration) {
		if *d == 0 {
			in.failf("it must be longer than zero: give a duration such as 5m")
		}
	})
	f.write = func(d time.Duration) json.RawMessage {
		if d == 0 {
			return nil
		}
		return toJSON(words.Duration(d))
	}
	return f
}

func parseDuration(text string) (time.Duration, error) {
	// Spaces are allowed around a unit, as in "1h 30m" and "30 s", but not inside a number, as in "1 5m".
	joined := text
	if strings.Contains(text, " ") {
		joined = regexp.MustCompile(`([0-9.]+) *([a-zµ]+) *`).ReplaceAllString(text, "$1$2")
	}
	d, err := time.ParseDuration(joined)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case strings.HasPrefix(text, "-"):
		return 0, fmt.Errorf("%s is negative: give a duration such as 30s, or leave the field out", quote(text))
	case err == nil:
		return d, nil
	case notNumber == nil && len(text) < 20:
		return 0, fmt.Errorf("%s has no unit: write %[2]ss for seconds or %[2]sm for minutes", quote(text), text)
	}
	return 0, fmt.Errorf("%s is not a duration: use the units s, m and h, as in 30s, 5m, 1h30m or 48h", quote(text))
}
