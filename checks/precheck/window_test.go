package precheck

import (
	"testing"
	"time"
)

func TestOutsideWindow(t *testing.T) {
	const nights = `window: {days: [Wed], from: "22:00", to: "04:00", timeZone: UTC}`
	runFixtures(t, []fixture{
		{name: "closed", more: nights, want: []string{"blocker outside-window"}, says: []string{"22:00", "--wait"}},
		{name: "open", more: nights, input: func(in *Input) { in.Now = in.Now.Add(13 * time.Hour) }},
		{name: "closed, for a check", more: nights, input: func(in *Input) { in.WindowWarns = true }, want: []string{"warning outside-window"}, says: []string{"next opens Wed 3 Mar 22:00"}},
	})
}
