package kind_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// editedKubeconfig writes a changed copy of the cluster's kubeconfig.
func editedKubeconfig(t *testing.T, c *harness.Cluster, name string, edit func(*clientcmdapi.Config)) string {
	t.Helper()
	file, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	edit(file)
	if err := clientcmd.WriteToFile(*file, c.Path(name)); err != nil {
		t.Fatal(err)
	}
	return c.Path(name)
}

// runSuggested pastes into a shell the command that the output offers under a heading.
func runSuggested(t *testing.T, cli harness.CLI, output, heading, more string) harness.Result {
	t.Helper()
	_, rest, found := strings.Cut(output, heading+":\n")
	if !found {
		t.Fatalf("no %q in:\n%s", heading, output)
	}
	command, _, _ := strings.Cut(rest, "\n")
	return cli.WithProgram("/bin/sh").Run("-c", command+" "+more)
}

// onPath returns a CLI whose PATH starts with a folder of these links.
func onPath(t *testing.T, cli harness.CLI, links map[string]string) harness.CLI {
	t.Helper()
	dir := t.TempDir()
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return cli.WithEnv("PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH"))
}

func TestContextIsChosenAsKubectlChoosesIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c, "context: prod eu")
	// This file has a context alone. Its cluster and user are in the other, whose current context it overrides.
	first := editedKubeconfig(t, c, "first", func(file *clientcmdapi.Config) {
		*file = clientcmdapi.Config{CurrentContext: "prod eu", Contexts: map[string]*clientcmdapi.Context{"prod eu": file.Contexts[harness.Context]}}
	})
	merged := c.WithKubeconfig(first + string(os.PathListSeparator) + c.Kubeconfig)

	merged.Run("rollout", plan, "--dry-run").ExpectExit(0).ExpectOutput("Cluster   prod eu")
	merged.Run("rollout", plan, "--yes", "--context", harness.Context).ExpectExit(2)
	merged.Run("rollout", plan, "--yes", "--kubeconfig", c.Kubeconfig).ExpectExit(2)
	harness.Equal(t, "writes", c.Requests().Writes(), nil)

	merged.Run("rollout", plan, "--yes").ExpectExit(0)
	c.ExpectTaints("n1", batchHard)
	for _, request := range c.Requests() {
		if !strings.HasPrefix(request.UserAgent, "taintctl/") {
			t.Fatalf("%s came from user agent %q", request, request.UserAgent)
		}
	}
}

func TestSuggestedCommandReachesTheSameClusterAndNamespace(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c)
	c.Namespace("ops")
	var token string
	kubeconfig := editedKubeconfig(t, c, "my config", func(file *clientcmdapi.Config) {
		token, file.CurrentContext = file.AuthInfos[file.Contexts[harness.Context].AuthInfo].Token, ""
	})
	cli := onPath(t, c.WithKubeconfig(""), map[string]string{"taintctl": harness.Binary(t)})

	done := cli.Run("rollout", plan, "--yes", "--kubeconfig", kubeconfig, "--context", harness.Context, "--state-namespace", "ops", "--token", token).ExpectExit(0)
	if strings.Contains(done.Output(), token) {
		t.Error("the token is in the output")
	}
	harness.Equal(t, "record", c.Kubectl("get", "configmap/taintctl-reserve", "-n", "ops", "-o", "name"), "configmap/taintctl-reserve\n")
	runSuggested(t, cli, done.Stdout, "To undo it", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")
}

func TestExecCredentialPluginRunsOnce(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c)
	const api = "client.authentication.k8s.io/v1"
	token, _ := json.Marshal(c.RESTConfig().BearerToken)
	plugin := c.Script("login", `
		echo asked >> `+harness.ShellLine([]string{c.Path("logins")})+`
		echo '{"apiVersion": "`+api+`", "kind": "ExecCredential", "status": {"token": `+string(token)+`}}'`)
	kubeconfig := editedKubeconfig(t, c, "config", func(file *clientcmdapi.Config) {
		file.AuthInfos[file.Contexts[harness.Context].AuthInfo] = &clientcmdapi.AuthInfo{
			Exec: &clientcmdapi.ExecConfig{APIVersion: api, Command: plugin, InteractiveMode: clientcmdapi.NeverExecInteractiveMode},
		}
	})

	c.WithKubeconfig(kubeconfig).Run("rollout", plan, "--yes").ExpectExit(0)
	c.ExpectTaints("n1", batchHard)
	logins, _ := os.ReadFile(c.Path("logins"))
	harness.Equal(t, "logins", string(logins), "asked\n")
}

func TestRunsAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c)
	kubectl := c.KubectlCommand()[0]
	cli := onPath(t, c.WithProgram(kubectl), map[string]string{
		"kubectl": kubectl, "kubectl-taintctl": harness.Binary(t), "kubectl_complete-taintctl": harness.Binary(t),
	})

	cli.Run("taintctl", "rollout", "--help").ExpectExit(0).ExpectOutput("kubectl taintctl rollout PLAN")
	done := cli.Run("taintctl", "rollout", plan, "--yes").ExpectExit(0).ExpectOutput("kubectl taintctl rollback reserve")
	c.ExpectTaints("n1", batchHard)
	cli.Run("__complete", "taintctl", "rollback", "").ExpectExit(0).ExpectOutput("reserve\tsucceeded")
	runSuggested(t, cli, done.Stdout, "To undo it", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")
}

func TestCompletionKnowsRunNames(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Run("rollout", firstNodePlan(c), "--yes").ExpectExit(0)
	for _, verb := range []string{"status", "pause", "continue", "abort", "rollback"} {
		harness.Equal(t, verb, c.Run("__complete", verb, "re").Stdout, "reserve\tsucceeded\n:4\n")
	}
	harness.Equal(t, "another prefix", c.Run("__complete", "status", "x").Stdout, ":4\n")
	harness.Equal(t, "with the flag", c.WithKubeconfig("").Run("__complete", "status", "--kubeconfig", c.Kubeconfig, "").Stdout, "reserve\tsucceeded\n:4\n")
}
