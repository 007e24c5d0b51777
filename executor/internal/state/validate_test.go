package state

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/plan"
)

func stored(unpacked []byte) *corev1.ConfigMap {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return &corev1.ConfigMap{Data: map[string]string{formatKey: "1"}, BinaryData: map[string][]byte{recordKey: encoder.EncodeAll(unpacked, nil)}}
}

func TestARecordThatNoRunStoredIsDamaged(t *testing.T) {
	const head = `{"run":"r","state":"running","targets":["n1"],`
	if _, err := decode(stored([]byte(head + `"moved":1}`))); err != nil {
		t.Fatal(err)
	}
	for name, rest := range map[string]string{
		"too many bytes":          `"by":"` + strings.Repeat("x", maxUnpacked) + `"`,
		"too many entries":        `"gone":[` + strings.Repeat(`"",`, maxEntries) + `""]`,
		"no hook":                 `"hooks":[null]`,
		"a hook on no target":     `"hooks":[{"node":"n2"}]`,
		"a batch of no targets":   `"batch":{"nodes":["n2"]}`,
		"a target twice":          `"targets":["n1","n1"]`,
		"a name of two lines":     `"run":"r\nr"`,
		"an unknown state":        `"state":"odd"`,
		"a wave before the first": `"failedIn":-1`,
		"a damaged mark":          `"swept":{"n1":{"format":1,"runs":[{"id":"r","changes":[{"field":"odd"}]}]}}`,
	} {
		if _, err := decode(stored([]byte(head + rest + "}"))); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

// FuzzRecord takes whatever opens through the steps of a resume.
func FuzzRecord(f *testing.F) {
	seed, err := os.ReadFile("testdata/format-1/record.json")
	if err != nil {
		f.Fatal(err)
	}
	seed = bytes.Join(bytes.Fields(seed), []byte(" "))
	f.Add(seed)
	f.Add(bytes.Replace(seed, []byte(`"baseline"`), []byte(`"other"`), 1))
	f.Add([]byte(`{"run":"r","state":"stopped","wave":9,"targets":[],"batch":{},"plan":{"steps":[{"each":{"steps":[]}}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decode(stored(data))
		if err != nil {
			return
		}
		_, _ = r.DoneNodes(), r.HooksToRetry()
		if p, err := r.Plan(); err == nil && r.Wave <= len(p.Waves(r.Targets)) {
			resume(r, p)
		}
		again, err := encode(r, "kube-system", "test", "me")
		if err == nil {
			_, err = decode(again)
		}
		if err != nil {
			t.Errorf("what was read cannot be stored and read again: %v", err)
		}
	})
}

func resume(r *Record, p *plan.Plan) {
	r.RemainingWaves(p)
	if waves := p.Waves(r.Targets); r.Wave < len(waves) {
		w, _ := r.EnterWave(p, waves[r.Wave], func(nodes []string) ([]string, error) { return nodes, nil })
		r.FinishWave(p, w)
	}
	r.Rewind(p.Name, nil)
}
