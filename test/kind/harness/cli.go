package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// CLI runs taintctl. It is a value: the With methods return a changed copy.
type CLI struct {
	// Kubeconfig is what KUBECONFIG is set to. If it is empty, KUBECONFIG is unset.
	Kubeconfig string
	// Dir is the working directory, and where [CLI.File] and [CLI.Plan] write.
	Dir string

	t       testing.TB
	program string
	env     []string
	stdin   string
}

// Offline returns a CLI that has no cluster and no kubeconfig.
func Offline(t testing.TB) CLI { return CLI{t: t, Dir: t.TempDir()} }

// WithKubeconfig uses another kubeconfig.
func (cli CLI) WithKubeconfig(path string) CLI {
	cli.Kubeconfig = path
	return cli
}

// WithEnv adds variables, each given as "NAME=value".
func (cli CLI) WithEnv(variables ...string) CLI {
	cli.env = slices.Concat(cli.env, variables)
	return cli
}

// WithStdin feeds the text to taintctl, whose stdin is otherwise empty.
func (cli CLI) WithStdin(text string) CLI {
	cli.stdin = text
	return cli
}

// WithProgram runs another build of taintctl, or a link to it.
func (cli CLI) WithProgram(path string) CLI {
	cli.program = path
	return cli
}

// RESTConfig returns the address and credentials with which this CLI reaches the
// cluster. Requests made with it are among [Cluster.Requests].
func (cli CLI) RESTConfig() *rest.Config {
	cli.t.Helper()
	file, err := clientcmd.LoadFromFile(cli.Kubeconfig)
	cli.must(err)
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	cli.must(err)
	return config
}

// Command returns taintctl, not yet started and with no streams set, for a test
// that needs a terminal or a pipe of its own. Each command has a new, empty home
// directory, and is killed when the test ends.
func (cli CLI) Command(args ...string) *exec.Cmd {
	cli.t.Helper()
	if cli.program == "" {
		cli.program = Binary(cli.t)
	}
	cmd := exec.CommandContext(cli.t.Context(), cli.program, args...)
	cmd.Dir = cli.Dir
	cmd.Env = []string{"HOME=" + cli.t.TempDir(), "PATH=" + os.Getenv("PATH")}
	if cli.Kubeconfig != "" {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+cli.Kubeconfig)
	}
	cmd.Env = append(cmd.Env, cli.env...)
	return cmd
}

// Run runs taintctl to its end.
func (cli CLI) Run(args ...string) Result {
	cli.t.Helper()
	return cli.Start(args...).Wait()
}

// Path returns the absolute path of a file in [CLI.Dir].
func (cli CLI) Path(name string) string { return filepath.Join(cli.Dir, name) }

// File writes a file in [CLI.Dir] and returns its absolute path. If the text starts
// with a newline, that and the tabs which start its lines are removed, so that a
// raw string can be indented with the code around it.
func (cli CLI) File(name, text string) string {
	cli.t.Helper()
	path := cli.Path(name)
	cli.must(os.MkdirAll(filepath.Dir(path), 0o750))
	cli.must(os.WriteFile(path, []byte(dedent(text)), 0o600))
	return path
}

// Script writes a shell script, as [CLI.File] does, that stops at its first failing command.
func (cli CLI) Script(name, body string) string {
	cli.t.Helper()
	path := cli.File(name, "#!/bin/sh\nset -eu\n"+dedent(body)+"\n")
	cli.must(os.Chmod(path, 0o700))
	return path
}

// Plan writes a plan to a new file, as [CLI.File] does, below the apiVersion and kind lines.
func (cli CLI) Plan(body string) string {
	cli.t.Helper()
	file, err := os.CreateTemp(cli.Dir, "plan-*.yaml")
	cli.must(err)
	cli.must(file.Close())
	return cli.File(filepath.Base(file.Name()), "apiVersion: taintctl/v1\nkind: Plan\n"+dedent(body)+"\n")
}

// ShellLine quotes an argv for a shell.
func ShellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

func dedent(text string) string {
	body, indented := strings.CutPrefix(text, "\n")
	if !indented {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(body) {
		out.WriteString(strings.TrimLeft(line, "\t"))
	}
	return out.String()
}

func (cli CLI) must(err error) {
	cli.t.Helper()
	if err != nil {
		cli.t.Fatal(err)
	}
}
