// Package move says how each pod leaves its node, at what pace, and on what terms. It makes no request.
// The pre-check predicts by these rules, a drain obeys them, and the gates count replicas as they do.
package move

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Name identifies a method.
type Name string

// The methods.
const (
	// Stay leaves the pod where it is.
	Stay Name = "stay"
	// Await waits until the pod has finished by itself.
	Await Name = "await"
	// Follow waits until the pod has gone with the pod that owns it.
	Follow Name = "follow"
	// OutOfService waits until Kubernetes has deleted the pod from a machine that is off.
	OutOfService Name = "out-of-service"
	// Surge starts the replacement first.
	Surge Name = "surge"
	// Evict asks the eviction API, and the replacement comes afterwards.
	Evict Name = "evict"
)

// Method is one way for a pod to leave its node. Other packages go by its traits, so they need not know a new one by name.
type Method struct {
	Name Name
	// Leaves says that the drain is not done while the pod runs.
	Leaves bool
	// Stops says that the drain is what ends the pod, so that a replacement needs a node.
	Stops bool
	// HoldsRoom says that the pod keeps its place until its replacement runs.
	HoldsRoom bool
	// UsesBudget says that the pod's PodDisruptionBudget must allow the move.
	UsesBudget bool
	// Paced says that the workload is short of a replica meanwhile, so the move must keep to its pace.
	Paced bool

	// Rights, Offered and Obstacle are set for the methods by which the drain itself asks a pod to leave.
	Rights []rbacv1.PolicyRule
	// Offered reports whether the drain step may use the method, and Obstacle why it would not work for the pod.
	Offered  func(drain plan.Step) bool
	Obstacle func(s *cluster.Snapshot, m Move, refused Refusals) Obstacle
}

// Asks reports whether the drain makes a request to move the pod, and so chooses the moment.
func (m Method) Asks() bool { return m.Offered != nil }

// Methods is the table of methods. Of those that ask, a pod gets the first that is offered and meets no obstacle.
func Methods() []Method {
	eviction := rbacv1.PolicyRule{APIGroups: []string{corev1.GroupName}, Resources: []string{"pods/eviction"}, Verbs: []string{"create"}}
	return []Method{
		{Name: Stay},
		{Name: Await, Leaves: true},
		{Name: Follow, Leaves: true},
		{Name: OutOfService, Leaves: true, Stops: true},
		{
			// Its further rights are not listed: without them, a drain evicts first.
			Name: Surge, Leaves: true, Stops: true, HoldsRoom: true, UsesBudget: true,
			Rights:   []rbacv1.PolicyRule{eviction},
			Offered:  func(drain plan.Step) bool { return drain.Surge },
			Obstacle: SurgeObstacle,
		},
		{
			Name: Evict, Leaves: true, Stops: true, UsesBudget: true, Paced: true,
			Rights:   []rbacv1.PolicyRule{eviction},
			Offered:  func(plan.Step) bool { return true },
			Obstacle: func(*cluster.Snapshot, Move, Refusals) Obstacle { return NoObstacle },
		},
	}
}

// Rights lists what the plan's drains need in order to move pods by these methods.
func Rights(methods []Method, p *plan.Plan) []rbacv1.PolicyRule {
	var rights []rbacv1.PolicyRule
	for _, method := range methods {
		offered := func(step plan.Step) bool { return step.Kind == plan.StepDrain && method.Offered(step) }
		if method.Asks() && slices.ContainsFunc(p.Actions(), offered) {
			for _, rule := range method.Rights {
				if !slices.ContainsFunc(rights, func(known rbacv1.PolicyRule) bool { return reflect.DeepEqual(known, rule) }) {
					rights = append(rights, rule)
				}
			}
		}
	}
	return rights
}
