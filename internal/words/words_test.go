package words

import (
	"testing"
	"time"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "node"), "1 node"},
		{Count(0, "batch"), "0 batches"},
		{Some(nil), ""},
		{Some([]string{"a", "b"}), "a and b"},
		{Some([]string{"a", "b", "c", "d", "e"}), "a, b, c and 2 more"},
		{Duration(10 * time.Second), "10s"},
		{Duration(time.Hour), "1h"},
		{Duration(70 * time.Minute), "1h10m"},
		{Duration(time.Hour + time.Second), "1h0m1s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
