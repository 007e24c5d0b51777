package main

import (
	"net/url"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/taintctl/taintctl/internal/report"
)

// invocation lets the commands that the output suggests reach the same cluster.
func (a *app) invocation(planPath string) report.Invocation {
	i := report.Invocation{Program: a.program, Plan: planPath}
	a.connection.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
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
