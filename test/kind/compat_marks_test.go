package kind_test

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// finishedRuns is what a release left in the cluster after runs that ended well.
type finishedRuns struct {
	Records []corev1.ConfigMap     `json:"records"`
	Leases  []coordinationv1.Lease `json:"leases"`
	Nodes   []corev1.Node          `json:"nodes"`
}

func TestReleasedMarksKeepTheirPurpose(t *testing.T) {
	t.Parallel()
	for _, scene := range intentScenes() {
		t.Run(scene.name, func(t *testing.T) {
			t.Parallel()
			if *recordRelease != "" {
				c := intentCluster(t)
				scene.write(c)
				saveFinishedRuns(t, c, scene.name)
				return
			}
			forEachReleased(t, scene.name, func(t *testing.T, dir string) {
				c := intentCluster(t)
				restoreFinishedRuns(t, c, dir)
				scene.check(t, c)
			})
		})
	}
}

func saveFinishedRuns(t *testing.T, c *h.Cluster, folder string) {
	t.Helper()
	ofPlans := metav1.ListOptions{LabelSelector: "taintctl/plan"}
	records, err := c.Client.CoreV1().ConfigMaps("kube-system").List(t.Context(), ofPlans)
	if err != nil {
		t.Fatal(err)
	}
	leases, err := c.Client.CoordinationV1().Leases("kube-system").List(t.Context(), ofPlans)
	if err != nil {
		t.Fatal(err)
	}
	runs := finishedRuns{Nodes: portableNodes(c)}
	for _, record := range records.Items {
		record.ObjectMeta = portable(record.ObjectMeta)
		runs.Records = append(runs.Records, record)
	}
	for _, lease := range leases.Items {
		lease.ObjectMeta = portable(lease.ObjectMeta)
		runs.Leases = append(runs.Leases, lease)
	}
	objects, err := yaml.Marshal(runs)
	if err != nil {
		t.Fatal(err)
	}
	saveFixture(t, folder+"/objects.yaml", string(objects))
}

func restoreFinishedRuns(t *testing.T, c *h.Cluster, dir string) {
	t.Helper()
	var runs finishedRuns
	if err := yaml.UnmarshalStrict([]byte(readFixture(t, dir, "objects.yaml")), &runs); err != nil {
		t.Fatal(err)
	}
	restoreNodes(c, runs.Nodes)
	for i := range runs.Records {
		replaceNodeUIDs(t, c, &runs.Records[i])
		c.Create(&runs.Records[i])
	}
	for i := range runs.Leases {
		c.Create(&runs.Leases[i])
	}
}
