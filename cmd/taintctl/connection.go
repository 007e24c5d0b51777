package main

import (
	"errors"
	"fmt"
	"math"
	"net/url"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The auth providers that kubectl knows.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/report"
)

// defaultQPS lets a wave of 1,000 nodes through in one burst. The executor bounds how many requests are in flight.
const defaultQPS = 1000

// connection holds the flags that say which cluster to reach, and how.
type connection struct {
	flags          *pflag.FlagSet
	kubeconfig     string
	overrides      clientcmd.ConfigOverrides
	stateNamespace string
	qps            float32
}

// bind takes kubectl's flags from clientcmd, as cli-runtime's come with a fallback to localhost:8080.
func (c *connection) bind(flags *pflag.FlagSet) {
	c.flags = flags
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "The namespace of a pod, or of manifests that name none"
	names.Timeout.Description = "How long one request other than a watch may take, such as 30s; 0 is no limit"
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "Path to the kubeconfig file, in place of $KUBECONFIG or ~/.kube/config")
	// Wrappers pass this to kubectl and its plugins alike.
	flags.String("cache-dir", "", "Accepted as kubectl accepts it; taintctl keeps no cache")
	flags.StringVar(&c.stateNamespace, "state-namespace", "kube-system", "The namespace that holds each plan's lock and run record")
	flags.Float32Var(&c.qps, "qps", defaultQPS, "The most requests a second to send to the API server")
}

func (c *connection) validate() error {
	if !(c.qps > 0) {
		return errors.New("--qps must be more than 0")
	}
	if len(validation.IsDNS1123Label(c.stateNamespace)) > 0 {
		return fmt.Errorf("--state-namespace %q is not the name of a namespace", c.stateNamespace)
	}
	if name := c.overrides.Context.Namespace; name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("--namespace %q is not the name of a namespace", name)
	}
	return nil
}

// connect returns the chosen cluster with a client for it. It sends no request.
func (a *app) connect() (executor.Config, error) {
	c := &a.connection
	timeout, err := clientcmd.ParseTimeout(c.overrides.Timeout)
	if err != nil {
		return executor.Config{}, usagef("--request-timeout %q is not a duration such as 30s", c.overrides.Timeout)
	}
	config, context, err := c.restConfig(c.loadingRules(), rest.InClusterConfig)
	if err != nil {
		return executor.Config{}, err
	}
	config.UserAgent = "taintctl/" + buildVersion()
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.QPS, config.Burst = c.qps, int(min(math.Ceil(2*float64(c.qps)), math.MaxInt32))
	config.WarningHandler = &a.warnings
	limitRequests(config, timeout)

	if err := logIn(config); err != nil {
		return executor.Config{}, err
	}
	client, err := newClient(config)
	if err != nil {
		return executor.Config{}, fmt.Errorf("using context %s: %w", context, err)
	}
	return executor.Config{
		Client: client, Context: context, Server: withoutUser(config.Host),
		StateNamespace: c.stateNamespace, Pod: ownPod(),
	}, nil
}

// invocation lets the commands that the output suggests reach the same cluster.
func (a *app) invocation(planPath string) report.Invocation {
	i := report.Invocation{Program: a.program, Plan: planPath}
	a.connection.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		values := valuesOf(flag)
		switch flag.Name {
		case clientcmd.FlagBearerToken, clientcmd.FlagUsername, clientcmd.FlagPassword, clientcmd.FlagNamespace, "qps", "cache-dir":
			return
		case "state-namespace":
			i.StateNamespace = values[0]
			return
		case clientcmd.FlagAPIServer, clientcmd.FlagProxyURL:
			values[0] = withoutUser(values[0])
		}
		for _, value := range values {
			i.Connection = append(i.Connection, "--"+flag.Name+"="+value)
		}
	})
	return i
}

func withoutUser(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return address
	}
	u.User = nil
	return u.String()
}
