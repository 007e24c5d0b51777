package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestReachTriesAgainAndSaysWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		// replies are given in turn, and the last for ever.
		replies       []int
		version, says string
	}{
		"at once":                   {replies: []int{http.StatusOK}, version: "v1.37.2"},
		"at the third attempt":      {replies: []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusOK}, version: "v1.37.2"},
		"with a renewed credential": {replies: []int{http.StatusUnauthorized, http.StatusOK}, version: "v1.37.2"},
		"with the version hidden":   {replies: []int{http.StatusForbidden}},
		"never":                     {replies: []int{http.StatusServiceUnavailable}, says: "cannot reach the cluster at here"},
		"as nobody":                 {replies: []int{http.StatusUnauthorized}, says: "Log in again"},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.replies[min(int(asked.Add(1)), len(c.replies))-1])
				fmt.Fprint(w, `{"gitVersion": "v1.37.2"}`)
			}))
			defer server.Close()
			version, err := Reach(t.Context(), clientOf(t, server.URL), "here")
			expect(t, "version", version, c.version)
			if c.says != "" {
				expectError(t, err, c.says)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
