package live

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// SetClock sets the clock by the Date of one reply, which takes no right: a refusal has one too.
// If no Date comes, the clock stays as it was.
func SetClock(ctx context.Context, client kubernetes.Interface, clock *wallclock.Server) {
	r, ok := client.CoreV1().RESTClient().(*rest.RESTClient)
	if !ok || r == nil || r.Client == nil {
		return
	}
	_ = retry.Attempt(ctx, func(ctx context.Context) error {
		// client-go's own requests do not show the headers of their replies.
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Get().AbsPath("/version").URL().String(), nil)
		if err != nil {
			return err
		}
		sent := time.Now()
		response, err := r.Client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		date, err := http.ParseTime(response.Header.Get("Date"))
		if err == nil {
			clock.Set(date, sent, time.Now())
		}
		return err
	})
}

// KeepClock sets the clock again whenever this machine's has jumped, until ctx ends.
func KeepClock(ctx context.Context, client kubernetes.Interface, clock *wallclock.Server) {
	for ; ctx.Err() == nil; wallclock.Sleep(ctx, time.Second) {
		if clock.Stale() {
			SetClock(ctx, client, clock)
		}
	}
}
