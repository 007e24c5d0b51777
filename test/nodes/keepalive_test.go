//go:build nodes

package nodes

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// connections are so many that each of three replicas is all but sure to hold one.
const connections = 10

// keepAliveLoad sends one app 20 requests a second, over connections that stay open.
// They stay with a pod that has left its Service, until the pod closes them.
type keepAliveLoad struct {
	cancel  context.CancelFunc
	senders sync.WaitGroup
	failed  atomic.Int64
}

// startKeepAliveLoad needs the Service that [scene.startLoad] makes.
func (s scene) startKeepAliveLoad(app string) *keepAliveLoad {
	s.t.Helper()
	namespace, name, _ := strings.Cut(app, "/")
	service, err := s.Client.CoreV1().Services(namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		s.t.Fatal(err)
	}
	url := "http://" + service.Spec.ClusterIP
	var clients []*http.Client
	for range connections {
		client := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{}}
		s.t.Cleanup(client.CloseIdleConnections)
		s.Eventually("a connection to "+app, func() bool { return answers(client, url) })
		clients = append(clients, client)
	}

	ctx, cancel := context.WithCancel(s.t.Context())
	load := &keepAliveLoad{cancel: cancel}
	load.senders.Go(func() {
		tick := time.Tick(50 * time.Millisecond)
		for turn := 0; ctx.Err() == nil; turn++ {
			load.senders.Go(func() {
				if !answers(clients[turn%connections], url) {
					load.failed.Add(1)
				}
			})
			<-tick
		}
	})
	return load
}

// stop waits for the requests in flight, and returns how many have failed.
func (l *keepAliveLoad) stop() int {
	l.cancel()
	l.senders.Wait()
	return int(l.failed.Load())
}

// answers sends a POST, since Go's client would repeat a GET whose connection was closed under it.
func answers(client *http.Client, url string) bool {
	reply, err := client.Post(url, "text/plain", http.NoBody)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err == nil && reply.StatusCode == http.StatusOK
}
