package move_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/plan"
)

type app = clustertest.App

// scene is one workload, by default with one replica, whose pod web-0 is to move.
type scene struct {
	app     app
	steps   string
	more    []runtime.Object
	edit    func(runtime.Object)
	refused move.Refusals
}

func (c scene) snapshot(t *testing.T) (*cluster.Snapshot, *cluster.Pod) {
	c.app.On = cmp.Or(c.app.On, "n1")
	objects := append(onOneNode(t, c.app), c.more...)
	if c.edit != nil {
		for _, object := range objects {
			c.edit(object)
		}
	}
	s := cluster.FromObjects(objects...)
	return s, s.Pod("shop", "web-0")
}

func (c scene) move(t *testing.T) move.Move {
	s, pod := c.snapshot(t)
	p := parsePlan(t, "", c.steps)
	return move.RulesOf(p, plan.Wave{Action: p.Steps[0]}, c.refused).Of(s, s.WorkloadOf(pod), pod)
}

// editing makes an edit of the objects of one type.
func editing[T runtime.Object](edit func(T)) func(runtime.Object) {
	return func(object runtime.Object) {
		if typed, ok := object.(T); ok {
			edit(typed)
		}
	}
}

func term(kind, key, selected string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}}", kind, key, selected)
}

func spread(key, fields string) string {
	return fmt.Sprintf("topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, labelSelector: {matchLabels: {app: web}}, %s}]", key, fields)
}

func TestSurgeObstacle(t *testing.T) {
	const (
		two     = "n1 n1"
		writes  = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
		reads   = "volumes: [{name: data, persistentVolumeClaim: {claimName: data, readOnly: true}}]"
		state   = "volumes: [{name: data, emptyDir: {}}], containers: [{name: main, volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data}]}]"
		scratch = "volumes: [{name: tmp, emptyDir: {}}], containers: [{name: main, volumeMounts: [{name: tmp, mountPath: /tmp}]}]"
	)
	claim := func(modes ...corev1.PersistentVolumeAccessMode) []runtime.Object {
		return []runtime.Object{&corev1.PersistentVolumeClaim{ObjectMeta: clustertest.Meta("data"), Spec: corev1.PersistentVolumeClaimSpec{AccessModes: modes}}}
	}
	annotated := func(value string) func(runtime.Object) {
		return editing(func(d *appsv1.Deployment) { d.Annotations = map[string]string{cluster.SurgeAnnotation: value} })
	}
	updating := editing(func(d *appsv1.Deployment) { d.Generation, d.Status.ObservedGeneration = 2, 1 })
	unsynced := editing(func(b *policyv1.PodDisruptionBudget) {
		b.Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason}}
	})
	refusedIn := func(namespace string) move.Refusals {
		return move.Refusals{Release: map[string]string{namespace: "forbidden"}}
	}
	byZone := term("podAntiAffinity", "zone", "web")

	for want, scenes := range map[move.Obstacle]map[string]scene{
		move.NoObstacle: {
			"one replica":                         {},
			"a paused Deployment":                 {app: app{Deployment: "paused: true"}},
			"a Deployment of an operator's":       {app: app{Under: "Search"}},
			"a percentage that rounds up":         {app: app{Deployment: "strategy: {rollingUpdate: {maxSurge: 1%, maxUnavailable: 1}}"}},
			"annotated true":                      {edit: annotated("true")},
			"another replica is not Ready":        {app: app{On: "n1 n1?"}},
			"replicas that share a disk":          {app: app{On: two, Spec: writes}, more: claim(corev1.ReadWriteMany)},
			"an only reader of a shared disk":     {app: app{Spec: reads}, more: claim(corev1.ReadWriteMany)},
			"readers of a disk with one writer":   {app: app{On: two, Spec: reads}, more: claim(corev1.ReadWriteOnce, corev1.ReadOnlyMany)},
			"a claim that goes with the pod":      {app: app{On: two, Spec: "volumes: [{name: data, ephemeral: {}}]"}},
			"a device from a template":            {app: app{Spec: "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]"}},
			"scratch space":                       {app: app{Spec: scratch}},
			"replicas with state of their own":    {app: app{On: two, Spec: state}},
			"an only replica in an update":        {edit: updating},
			"an only replica that counts itself":  {app: app{Spec: byZone}},
			"an only replica that must stay":      {app: app{Budgets: []string{"min 1"}}},
			"a budget that rounds up to all":      {app: app{On: two, Budgets: []string{"min 90%"}}},
			"a quota with room for one more":      {app: app{Quota: "hard: {pods: 2}"}},
			"a refusal in another namespace":      {refused: refusedIn("other")},
			"a refusal to mark the pod not Ready": {refused: move.Refusals{Status: map[string]bool{"shop": true}}},
		},
		move.NotADeployment: {"a StatefulSet": {app: app{Kind: "StatefulSet"}}, "a Job": {app: app{Kind: "Job"}}, "a custom controller": {app: app{Kind: "Cache"}}},
		move.TurnedOff:      {"annotated false": {edit: annotated("false")}},
		move.NoExtraPod: {
			"Recreate":                  {app: app{Deployment: "strategy: {type: Recreate}"}},
			"maxSurge 0":                {app: app{Deployment: "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"}},
			"maxSurge 0%":               {app: app{Deployment: "strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 1}}"}},
			"Recreate, and also denied": {app: app{Deployment: "strategy: {type: Recreate}"}, refused: refusedIn("shop")},
		},
		move.NotReady: {"an unready pod": {app: app{On: "n1? n1"}}},
		move.Exclusive: {
			"ReadWriteOnce":                     {app: app{On: two, Spec: writes}, more: claim(corev1.ReadWriteOnce)},
			"ReadWriteOnce, only read":          {app: app{On: two, Spec: reads}, more: claim(corev1.ReadWriteOnce)},
			"ReadWriteOncePod":                  {app: app{Spec: writes}, more: claim(corev1.ReadWriteOncePod)},
			"writers of a disk that many read":  {app: app{On: two, Spec: writes}, more: claim(corev1.ReadWriteOnce, corev1.ReadOnlyMany)},
			"a claim that the snapshot has not": {app: app{On: two, Spec: writes}},
			"an inline disk":                    {app: app{On: two, Spec: "volumes: [{name: data, gcePersistentDisk: {pdName: data}}]"}},
			"a named device":                    {app: app{Spec: "resourceClaims: [{name: gpu, resourceClaimName: gpu}]"}},
		},
		move.KeepsState: {
			"an only writer of a shared disk": {app: app{Spec: writes}, more: claim(corev1.ReadWriteMany)},
			"an only replica with state":      {app: app{Spec: state}},
		},
		move.Updating:    {"replicas in an update": {app: app{On: two}, edit: updating}},
		move.InItsOwnWay: {"replicas that count each other": {app: app{On: two, Spec: byZone}}},
		move.BudgetForbids: {
			"maxUnavailable 0":          {app: app{Budgets: []string{"max 0"}}},
			"minAvailable 100%":         {app: app{Budgets: []string{"min 100%"}}},
			"two budgets":               {app: app{Budgets: []string{"max 1", "max 1"}}},
			"a budget that cannot sync": {app: app{Budgets: []string{"max 1"}}, edit: unsynced},
		},
		move.QuotaFull: {"a full quota": {app: app{Quota: "hard: {pods: 1}"}}, "a full quota, and also denied": {app: app{Quota: "hard: {pods: 1}"}, refused: refusedIn("shop")}},
		move.Refused:   {"a refusal in its namespace": {refused: refusedIn("shop")}},
	} {
		for name, c := range scenes {
			t.Run(name, func(t *testing.T) {
				got := c.move(t)
				if got.Obstacle != want || got.By(move.Surge) != (want == move.NoObstacle) {
					t.Errorf("it moves by %s, with the obstacle %q; want %q", got.Method.Name, got.Obstacle, want)
				}
			})
		}
	}
}

func TestAReleasedPodFinishesItsSurgeWhateverTheDrainWouldChoose(t *testing.T) {
	released := scene{app: app{On: "n1^ n1*", Deployment: "strategy: {type: Recreate}"}, steps: "[drain: {surge: false}]"}
	if got := released.move(t); !got.By(move.Surge) || got.Workload.Name != "web" || got.Role != cluster.Replica {
		t.Errorf("got %s, for a pod of %s in the role %v", got.Method.Name, got.Workload.Ref, got.Role)
	}
}

func TestCountsItself(t *testing.T) {
	const hard, ofRevision = "whenUnsatisfiable: DoNotSchedule", "whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [pod-template-hash]"
	hash := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "1"}
	for name, c := range map[string]struct {
		spec string
		more []runtime.Object
		want bool
	}{
		"no constraint":               {},
		"anti-affinity by zone":       {spec: term("podAntiAffinity", "zone", "web"), want: true},
		"anti-affinity by host":       {spec: term("podAntiAffinity", corev1.LabelHostname, "web")},
		"anti-affinity to another":    {spec: term("podAntiAffinity", "zone", "db")},
		"affinity to itself by host":  {spec: term("podAffinity", corev1.LabelHostname, "web"), want: true},
		"affinity to another":         {spec: term("podAffinity", corev1.LabelHostname, "db")},
		"a hard spread by zone":       {spec: spread("zone", hard), want: true},
		"a soft one":                  {spec: spread("zone", "whenUnsatisfiable: ScheduleAnyway")},
		"a hard spread by host":       {spec: spread(corev1.LabelHostname, hard)},
		"a spread of its revision":    {spec: spread("zone", ofRevision)},
		"unless the pod keeps a hash": {spec: spread("zone", ofRevision), more: []runtime.Object{&corev1.Service{ObjectMeta: clustertest.Meta("canary"), Spec: corev1.ServiceSpec{Selector: hash}}}, want: true},
	} {
		if got := move.CountsItself(scene{app: app{Spec: c.spec, Labels: hash}, more: c.more}.snapshot(t)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestEndpointDelay(t *testing.T) {
	served, recreated := app{Service: true}, "strategy: {type: Recreate}"
	for want, scenes := range map[time.Duration]map[string]scene{
		3 * time.Second: {
			"an only replica that surges":      {app: served},
			"replicas that are evicted first":  {app: app{On: "n1 n1", Service: true, Deployment: recreated}},
			"replicas of a StatefulSet":        {app: app{Kind: "StatefulSet", On: "n1 n1", Service: true}},
			"a pod that was withdrawn earlier": {app: app{On: "n1^~ n1", Service: true}},
		},
		10 * time.Second: {"the plan's own": {app: served, steps: "[drain: {endpointDelay: 10s}]"}},
		0: {
			"no Service":                    {},
			"the plan has none":             {app: served, steps: "[drain: {endpointDelay: 0s}]"},
			"the surge is off":              {app: app{On: "n1 n1", Service: true}, steps: "[drain: {surge: false}]"},
			"no right to the status":        {app: served, refused: move.Refusals{Status: map[string]bool{"shop": true}}},
			"a preStop hook":                {app: app{Service: true, Spec: "containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}]"}},
			"an unready pod":                {app: app{On: "n1? n1", Service: true}},
			"an only replica, evicted":      {app: app{Service: true, Deployment: recreated}},
			"a StatefulSet's only pod":      {app: app{Kind: "StatefulSet", Service: true}},
			"an operator's pod":             {app: app{Kind: "Database", On: "n1 n1", Service: true}},
			"a Service that ignores Ready":  {app: served, edit: editing(func(s *corev1.Service) { s.Spec.PublishNotReadyAddresses = true })},
			"a pod on a machine that's off": {app: served, steps: "[drain: {outOfService: true}]"},
		},
	} {
		for name, c := range scenes {
			t.Run(name, func(t *testing.T) {
				if got := c.move(t).EndpointDelay; got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			})
		}
	}
}
