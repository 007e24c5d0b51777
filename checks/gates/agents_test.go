package gates

import (
	"encoding/json"
	"maps"
	"testing"
)

func TestAgentsKeepTheirStoredForm(t *testing.T) {
	const stored = `{"DaemonSet kube-system/cni":"a","DaemonSet.a/b ops/x":"d","DaemonSet.apps.kruise.io ops/odd name/x":"b","static pod kube-system/etcd-n1":"c"}`
	want := Agents{
		{Kind: "DaemonSet", Namespace: "kube-system", Name: "cni"}:               "a",
		{Kind: "DaemonSet.apps.kruise.io", Namespace: "ops", Name: "odd name/x"}: "b",
		{Kind: "DaemonSet.a/b", Namespace: "ops", Name: "x"}:                     "d",
		{Kind: kindStatic, Namespace: "kube-system", Name: "etcd-n1"}:            "c",
	}
	var read Agents
	if err := json.Unmarshal([]byte(stored), &read); err != nil || !maps.Equal(read, want) {
		t.Errorf("read %v, %v, want %v", read, err, want)
	}
	if written, err := json.Marshal(want); err != nil || string(written) != stored {
		t.Errorf("wrote %s, %v, want %s", written, err, stored)
	}
	if err := json.Unmarshal([]byte(`{"cni":"a"}`), &read); err == nil {
		t.Error("an agent with no kind and no namespace was read")
	}
}
