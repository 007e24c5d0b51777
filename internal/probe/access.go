// Package probe asks the API server what it would allow: which rights the caller has, and whether it would admit a pod. It changes nothing.
package probe

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/retry"
)

// Client may be used by several goroutines.
type Client struct {
	api   kubernetes.Interface
	retry *retry.Policy

	mu sync.Mutex
	// granted has the rights that Gather has asked about.
	granted map[Right]bool
}

// New returns a client that repeats failed requests by the policy.
func New(api kubernetes.Interface, policy *retry.Policy) *Client {
	return &Client{api: api, retry: policy, granted: map[Right]bool{}}
}

// Right is one verb on one resource.
type Right = authorizationv1.ResourceAttributes

// Refusal is a right that is not granted, with the authorizer's reason if it gave one. RBAC gives none.
type Refusal struct {
	Right
	Reason string
}

// Refused returns those of the rights that the API server does not grant.
func (c *Client) Refused(ctx context.Context, rights []Right) ([]Refusal, error) {
	answers := make([]authorizationv1.SubjectAccessReviewStatus, len(rights))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(c.retry.InFlight())
	for i := range rights {
		g.Go(func() error {
			return c.retry.Do(ctx, func(ctx context.Context) error {
				review, err := c.api.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
					Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &rights[i]},
				}, metav1.CreateOptions{})
				if err == nil {
					answers[i] = review.Status
				}
				return err
			})
		})
	}
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("asking what your role allows: %w", err)
	}
	var refused []Refusal
	for i, r := range rights {
		if !answers[i].Allowed {
			refused = append(refused, Refusal{r, answers[i].Reason})
		}
	}
	return refused, nil
}

// lacking is Refused for many namespaces and many calls. A right that is granted everywhere takes one request, and none is asked about twice.
func (c *Client) lacking(ctx context.Context, rights sets.Set[Right]) (sets.Set[Right], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	everywhere := func(r Right) Right {
		r.Namespace = ""
		return r
	}
	broad := sets.New[Right]()
	for r := range rights {
		broad.Insert(everywhere(r))
	}
	if err := c.learn(ctx, broad); err != nil {
		return nil, err
	}
	lacked := rights.Clone()
	maps.DeleteFunc(lacked, func(r Right, _ sets.Empty) bool { return c.granted[everywhere(r)] })
	if err := c.learn(ctx, lacked); err != nil {
		return nil, err
	}
	maps.DeleteFunc(lacked, func(r Right, _ sets.Empty) bool { return c.granted[r] })
	return lacked, nil
}

// learn needs mu.
func (c *Client) learn(ctx context.Context, rights sets.Set[Right]) error {
	unknown := rights.Difference(sets.KeySet(c.granted)).UnsortedList()
	refused, err := c.Refused(ctx, unknown)
	if err != nil {
		return err
	}
	for _, r := range unknown {
		c.granted[r] = true
	}
	for _, r := range refused {
		c.granted[r.Right] = false
	}
	return nil
}
