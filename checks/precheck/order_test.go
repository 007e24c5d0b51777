package precheck

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestRoomThatDependsOnOrderIsAWarning(t *testing.T) {
	apps := []clustertest.App{{Name: "small", On: "n1 n1 n1 n1", CPU: "1"}, {Name: "large", On: "n1 n1", CPU: "4"}}
	runFixtures(t, []fixture{
		{
			name: "small pods can take a piece of every node", nodes: []string{"n1 pool=batch cpu:16", "n2", "n3", "n4"}, apps: apps,
			want: []string{"warning no-capacity large"}, says: []string{"may find no node with room"},
		},
		{
			name:  "another pool's lack of room does not hide it",
			nodes: []string{"n1 pool=batch cpu:32", "n2", "n3", "n4", "n5 gpu=yes +gpu:NoSchedule"},
			apps: append([]clustertest.App{
				{Name: "trainer", On: "n1 n1", CPU: "3", Spec: "nodeSelector: {gpu: 'yes'}, tolerations: [{key: gpu, operator: Exists}]"},
			}, apps...),
			want: []string{"blocker no-capacity trainer", "warning no-capacity large"},
		},
		{name: "with room in any order", nodes: []string{"n1 pool=batch cpu:16", "n2 cpu:8", "n3 cpu:8"}, apps: apps},
	})
}
