package property_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// change is what is done to a Deployment while the case runs.
type change string

const (
	updatedFirst     change = "updated first"
	updatedInMidMove change = "updated in mid-move"
	scaledInMidMove  change = "scaled in mid-move"
)

func (c change) updates() bool { return c == updatedFirst || c == updatedInMidMove }

const (
	nextImage  = "busybox:next"
	scaleEvery = 1500 * time.Millisecond
)

// edits has the revision of each write to a Deployment: of its update, or of each count in scalesTo that it has got to.
type edits []int64

// wanted lists the counts of replicas that the app has asked for, up to that revision.
func (e edits) wanted(a app, revision int64) []int {
	counts := []int{a.replicas}
	for i, count := range a.scalesTo {
		if i < len(e) && e[i] <= revision {
			counts = append(counts, count)
		}
	}
	return counts
}

// owner makes an app's change.
type owner struct {
	t               *testing.T
	c               *h.Cluster
	namespace, name string
	// first has the pods that the app began with.
	first []corev1.Pod

	mu      sync.Mutex
	patches []string
	next    time.Time
	made    edits
}

func startOwner(t *testing.T, c *h.Cluster, a app) *owner {
	o := &owner{t: t, c: c, first: c.Pods(a.names[0])}
	o.namespace, o.name, _ = strings.Cut(a.names[0], "/")
	if a.change.updates() {
		o.patches = []string{fmt.Sprintf(`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":%q}]}}}}`, nextImage)}
	}
	for _, count := range a.scalesTo {
		o.patches = append(o.patches, fmt.Sprintf(`{"spec":{"replicas":%d}}`, count))
	}
	switch a.change {
	case updatedFirst:
		o.patchIfDue(t.Context())
	case updatedInMidMove, scaledInMidMove:
		c.Reconcile(func(ctx context.Context) {
			if o.moveHasBegun(ctx) {
				o.patchIfDue(ctx)
			}
		})
	}
	return o
}

// moveHasBegun goes by the first replacement, which shows whichever way its pod is moved.
func (o *owner) moveHasBegun(ctx context.Context) bool {
	pods, err := o.c.Client.CoreV1().Pods(o.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false
	}
	return !slices.EqualFunc(pods.Items, o.first, func(a, b corev1.Pod) bool { return a.UID == b.UID })
}

func (o *owner) patchIfDue(ctx context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.patches) == 0 || time.Now().Before(o.next) {
		return
	}
	patch := o.patches[0]
	o.patches, o.next = o.patches[1:], time.Now().Add(scaleEvery)
	patched, err := o.c.Client.AppsV1().Deployments(o.namespace).Patch(ctx, o.name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	if err != nil {
		o.t.Errorf("patching %s/%s: %v", o.namespace, o.name, err)
		return
	}
	revision, _ := strconv.ParseInt(patched.ResourceVersion, 10, 64) // With etcd behind the server, it is a number.
	o.made = append(o.made, revision)
	o.t.Logf("%s/%s got %s at revision %d", o.namespace, o.name, patch, revision)
}

// stop returns the edits that were made. No other follows.
func (o *owner) stop() edits {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.patches = nil
	return o.made
}
