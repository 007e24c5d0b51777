package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/verbs"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// evictionFlags are those of the commands that may evict pods.
type evictionFlags struct {
	timeout               time.Duration
	waitForJobs           optionalDuration
	graceSeconds          int
	surge, steer, scaleUp bool
	to                    string
}

// optionalDuration is a flag for which zero differs from not being given.
type optionalDuration struct{ value *time.Duration }

func (d *optionalDuration) Type() string { return "duration" }

func (d *optionalDuration) String() string {
	if d.value == nil {
		return ""
	}
	return d.value.String()
}

func (d *optionalDuration) Set(text string) error {
	value, err := time.ParseDuration(text)
	d.value = &value
	return err
}

func newEvictionFlags(cmd *cobra.Command) *evictionFlags {
	f, flags := &evictionFlags{}, cmd.Flags()
	flags.DurationVar(&f.timeout, "timeout", 0, "how long one wave's pods may take to move; 0 means 15m")
	flags.Var(&f.waitForJobs, "wait-for-jobs", "how long run-once pods get to finish before they are evicted; without it, those of Jobs get the whole timeout and are not evicted")
	flags.IntVar(&f.graceSeconds, "grace-period", -1, "the `SECONDS` that each pod gets to stop; if negative, its own")
	flags.BoolVar(&f.surge, "surge", true, "start the replacement of a Deployment's pod first; with --surge=false, evict first")
	flags.BoolVar(&f.steer, "steer", false, "keep a pod out of the room that a later one needs, by a short-lived taint")
	flags.BoolVar(&f.scaleUp, "scale-up", false, "have an autoscaler add the missing room first, and evict only once it is there")
	flags.StringVar(&f.to, "to", "", "send the pods to the nodes that match this label `SELECTOR`")
	return f
}

func (f *evictionFlags) options() verbs.Eviction {
	o := verbs.Eviction{Timeout: max(f.timeout, 0), WaitForJobs: f.waitForJobs.value, EvictFirst: !f.surge, Steer: f.steer, To: f.to, ScaleUp: f.scaleUp}
	if f.graceSeconds >= 0 {
		o.GracePeriod = new(time.Duration(f.graceSeconds) * time.Second)
	}
	return o
}

// drainFlags are those that drainable shares with drain.
type drainFlags struct {
	eviction        *evictionFlags
	podSelector     string
	loseData, force bool
}

func newDrainFlags(cmd *cobra.Command) *drainFlags {
	f, flags := &drainFlags{eviction: newEvictionFlags(cmd)}, cmd.Flags()
	flags.StringVar(&f.podSelector, "pod-selector", "", "evict only the pods that match this label `SELECTOR`")
	flags.BoolVar(&f.loseData, "delete-emptydir-data", false, "let pods lose what they keep in emptyDirs and ephemeral volumes")
	flags.BoolVar(&f.force, "force", false, "the same as --allow unmanaged-pod")
	flags.Bool("ignore-daemonsets", false, "accepted as kubectl accepts it; DaemonSet pods always stay")
	return f
}

func (f *drainFlags) waivers() (waivers []plan.Waiver) {
	if f.loseData {
		waivers = append(waivers, plan.Waiver{Finding: string(checks.LocalData), Volumes: []string{plan.EveryEmptyDir}})
	}
	if f.force {
		waivers = append(waivers, plan.Waiver{Finding: string(checks.UnmanagedPod)})
	}
	return waivers
}

func (f *drainFlags) options() verbs.DrainOptions {
	return verbs.DrainOptions{Eviction: f.eviction.options(), PodSelector: f.podSelector}
}

func (a *app) drainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE... | --selector SELECTOR",
		Short: "Cordon nodes and move their pods, safely",
		Long: `Cordon the nodes and evict their pods, as kubectl drain does, but check first that every pod has
somewhere to go, keep each workload serving, and wait until the replacements are Ready.

If it fails, the nodes stay cordoned. The same command resumes it, also with other flags.`,
		Example: `  # Take a node out, and give it back later
  taintctl drain node-7 --reason "failed disk"
  taintctl restore node-7

  # Take one faulty GPU out, and leave the node open
  taintctl drain node-7 --device gpu-3

  # Empty a pool two nodes at a time, in a script
  taintctl drain --selector pool=old --batch 2 --delete-emptydir-data --yes`,
		ValidArgsFunction: a.completeNodes,
	}
	f, drain, flags := newDraftFlags(cmd, "0s"), newDrainFlags(cmd), cmd.Flags()
	batch := flags.String("batch", "all", "how many nodes to drain at once: a `COUNT`, a percentage, or auto for as many as is safe, up to a quarter of them")
	devices := flags.StringSlice("device", nil, "take out only the device with this `NAME` or UUID, and move only its pods; needs Kubernetes 1.37")
	outOfService := flags.Bool("out-of-service", false, "for a machine that is off: have Kubernetes free its pods and volumes")
	flags.Int64("chunk-size", 0, "")
	// A pod that may still run never counts as gone, whatever this says.
	flags.Int("skip-wait-for-delete-timeout", 0, "")
	deletes := flags.Bool("disable-eviction", false, "")
	hideFlags(cmd, "chunk-size", "disable-eviction", "skip-wait-for-delete-timeout")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *deletes {
			return usagef("--disable-eviction deletes pods without regard to their budgets, which taintctl never does: leave it out, and relax the budget that is in the way")
		}
		nodes, err := f.nodes(cmd, args)
		if err != nil {
			return err
		}
		request, err := f.request(nodes)
		if err != nil {
			return err
		}
		request.Devices, err = deviceNames(cmd, *devices)
		if err != nil {
			return err
		}
		request.Allow = slices.Concat(drain.waivers(), request.Allow)
		options := drain.options()
		options.OutOfService = *outOfService
		options.Batch, options.AutoBatch, err = plan.ParseBatch(*batch)
		if err != nil {
			return usagef("--batch: %w", err)
		}
		p, err := verbs.Drain(request, options)
		if err != nil {
			return usagef("%w", err)
		}
		return a.runDrafts(cmd, f, report.ByRestore, p)
	}
	return cmd
}

// deviceNames refuses an empty --device, as from a variable that is not set: it would stand for the whole node.
func deviceNames(cmd *cobra.Command, names []string) ([]string, error) {
	if cmd.Flags().Changed("device") && len(names) == 0 {
		return nil, usagef("--device is empty: give a device's name or UUID, or leave it out for the whole node")
	}
	return names, nil
}

// hideFlags keeps out of the help those that are there only for scripts written for kubectl.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
	}
}
