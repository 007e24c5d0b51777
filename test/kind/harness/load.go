package harness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// requestInterval makes 20 requests a second for each Service.
	requestInterval = 50 * time.Millisecond
	requestTimeout  = 2 * time.Second
)

// Tally counts the requests to one Service.
type Tally struct {
	Sent int
	// Failures has the time and the error of each request that failed.
	Failures []string
}

// Load is steady HTTP traffic to Services on real nodes. Each request has a connection of its own and is never retried.
type Load struct {
	client   *http.Client
	stop     context.CancelFunc
	requests sync.WaitGroup

	mu      sync.Mutex
	tallies map[string]Tally
}

// StartLoad gives each workload a Service, waits until all answer, and sends them requests until [Load.Stop] or the test's end.
func (c *Cluster) StartLoad(workloads ...string) *Load {
	c.t.Helper()
	if !c.cp.hasRealNodes() {
		c.t.Fatal("only real nodes serve requests: run this test with `make test-nodes`")
	}
	load := &Load{
		client:  &http.Client{Timeout: requestTimeout, Transport: &http.Transport{DisableKeepAlives: true}},
		tallies: map[string]Tally{},
	}
	urls := map[string]string{}
	for _, workload := range workloads {
		urls[workload] = "http://" + c.Service(workload).Spec.ClusterIP
	}
	for workload, url := range urls {
		Succeeds(c.t, "waiting for the Service of "+workload+" to answer", func() error { return load.get(url) })
	}

	var ctx context.Context
	ctx, load.stop = context.WithCancel(c.t.Context())
	c.t.Cleanup(func() { load.Stop() })
	for workload, url := range urls {
		load.requests.Go(func() {
			for tick := time.Tick(requestInterval); ctx.Err() == nil; <-tick {
				load.requests.Go(func() { load.count(workload, url) })
			}
		})
	}
	return load
}

// Stop waits for the requests in flight, and returns each workload's tally.
func (l *Load) Stop() map[string]Tally {
	l.stop()
	l.requests.Wait()
	return l.tallies
}

func (l *Load) count(workload, url string) {
	sent := time.Now()
	err := l.get(url)
	l.mu.Lock()
	defer l.mu.Unlock()
	tally := l.tallies[workload]
	tally.Sent++
	if err != nil {
		tally.Failures = append(tally.Failures, fmt.Sprintf("%s %v", sent.Format("15:04:05.000"), err))
	}
	l.tallies[workload] = tally
}

func (l *Load) get(url string) error {
	reply, err := l.client.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("got %s", reply.Status)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}
