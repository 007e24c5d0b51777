package bench_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// tool is one of the programs that are compared.
type tool string

const (
	kubectl  tool = "kubectl"
	floor    tool = "floor"
	taintctl tool = "taintctl"
	// earlier is the build that -against names. It gets the same arguments as taintctl.
	earlier tool = "earlier"
	// drainable is that command of taintctl, which is held against its check.
	drainable tool = "drainable"
)

// compared lists the tools in the order of the table.
func compared() []tool {
	if *against != "" {
		return []tool{kubectl, floor, taintctl, earlier}
	}
	return []tool{kubectl, floor, taintctl}
}

// patience ends a run that has hung.
const patience = 10 * time.Minute

// sample is what one run of one tool took.
type sample struct {
	Took time.Duration
	// Peak is the most resident memory, in bytes.
	Peak int64
	// Stopped says that it was killed at its time limit.
	Stopped                  bool
	requests, moves, refused int
}

// row gathers the samples of one line of the table.
type row struct {
	b   *testing.B
	bin string
	// installed is the folder that the floor and taintctl run from.
	installed string
	// tools are the lines of its table.
	tools   []tool
	samples map[tool][]sample
}

func newRow(b *testing.B, title string) *row {
	if *runs < 1 {
		b.Fatal("-runs must be at least 1")
	}
	r := &row{b: b, bin: harness.RepoPath(b, "bin/test"), tools: compared(), samples: map[tool][]sample{}}
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", r.bin+"/", "./floor", "./peak").CombinedOutput(); err != nil {
		b.Fatalf("building the floor: %v\n%s", err, output)
	}
	// Linux may map a file that the linker has just written in huge pages, all of which count as resident. An installed copy has none.
	r.installed = b.TempDir()
	programs := map[tool]string{floor: filepath.Join(r.bin, "floor"), taintctl: harness.Binary(b)}
	if *against != "" {
		programs[earlier] = *against
	}
	for t, built := range programs {
		if output, err := exec.Command("cp", built, filepath.Join(r.installed, string(t))).CombinedOutput(); err != nil {
			b.Fatalf("copying %s: %v\n%s", t, err, output)
		}
	}
	b.ReportMetric(0, "ns/op") // The time of the whole row, set-up included, says nothing.
	fmt.Printf("\n%s\n", title)
	return r
}

// inTurn gives each tool its runs, in an order that rotates so that none always finds the machine fresh.
func inTurn(count int, run func(tool)) {
	tools := compared()
	for i := range count {
		for j := range tools {
			run(tools[(i+j+1)%len(tools)])
		}
	}
}

// program gives every tool the same account, and so the same treatment from the API server and its audit log.
func (r *row) program(c *harness.Cluster, t tool) []string {
	if t == drainable {
		t = taintctl
	}
	return map[tool][]string{
		kubectl:  {c.KubectlCommand()[0], "--kubeconfig", c.Kubeconfig, "--cache-dir", c.Path("kubectl-cache")},
		floor:    {filepath.Join(r.installed, string(floor)), c.Kubeconfig},
		taintctl: {filepath.Join(r.installed, string(taintctl)), "--kubeconfig", c.Kubeconfig},
		earlier:  {filepath.Join(r.installed, string(earlier)), "--kubeconfig", c.Kubeconfig},
	}[t]
}

// programWith is taintctl with another way to the cluster.
func (r *row) programWith(kubeconfig string) []string {
	return []string{filepath.Join(r.installed, string(taintctl)), "--kubeconfig", kubeconfig}
}

// measure runs the tool once for each list of arguments, and records the whole as one sample.
func (r *row) measure(c *harness.Cluster, t tool, limit time.Duration, commands ...[]string) {
	r.measureProgram(c, t, r.program(c, t), limit, commands)
}

// measureScript runs a script that gets kubectl's command as its arguments.
func (r *row) measureScript(c *harness.Cluster, script string) {
	r.measureProgram(c, kubectl, []string{script}, patience, [][]string{r.program(c, kubectl)})
}

func (r *row) measureProgram(c *harness.Cluster, t tool, program []string, limit time.Duration, commands [][]string) {
	if t == kubectl {
		// An operator's kubectl has its discovery cache already.
		r.run(c, patience, slices.Concat(r.program(c, t), []string{"api-resources"}))
	}
	c.ForgetRequests()
	var s sample
	for _, args := range commands {
		one := r.run(c, limit, slices.Concat(program, args))
		s.Took, s.Peak, s.Stopped = s.Took+one.Took, max(s.Peak, one.Peak), s.Stopped || one.Stopped
	}
	if s.Stopped && limit == patience {
		r.b.Fatalf("%s did not finish in %s", t, limit)
	}
	log := c.Requests()
	s.requests, s.moves, s.refused = len(log), len(log.Evictions().Succeeded()), len(log.Evictions().Refused())
	r.samples[t] = append(r.samples[t], s)
	fmt.Printf("  run %d: %s took %.2f s\n", len(r.samples[t]), t, s.Took.Seconds())
}

func (r *row) run(c *harness.Cluster, limit time.Duration, argv []string) sample {
	cmd := c.WithProgram(filepath.Join(r.bin, "peak")).Command(append([]string{limit.String()}, argv...)...)
	var said bytes.Buffer
	cmd.Stderr = &said
	output, err := cmd.Output()
	var s sample
	if err == nil {
		err = json.Unmarshal(output, &s)
	}
	if err != nil {
		r.b.Fatalf("%s: %v\n%s", harness.ShellLine(argv), err, said.Bytes()[max(0, said.Len()-8000):])
	}
	return s
}

// scope ends a sandbox before its benchmark does, so that two never share the machine.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func withSandbox(b *testing.B, use func(*harness.Cluster)) {
	inScope(b, func(t testing.TB) { use(harness.Dedicated(t, harness.WithAudit)) })
}

// inScope runs the clean-ups of the work as soon as that is done.
func inScope(b *testing.B, work func(testing.TB)) {
	s := &scope{TB: b}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	}()
	work(s)
}
