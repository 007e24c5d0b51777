// Floor does the work of each benchmark with bare client-go and no checking, to
// show how much of the time is the cluster's. It is not safe on a real cluster.
//
//	floor KUBECONFIG read
//	floor KUBECONFIG taint SELECTOR
//	floor KUBECONFIG drain SELECTOR
//	floor KUBECONFIG drain-each SELECTOR
//	floor KUBECONFIG patch REBOOT-PROGRAM SELECTOR...
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const inFlight = 16

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	usage := errors.New("usage: floor KUBECONFIG read | taint SELECTOR | drain SELECTOR | drain-each SELECTOR | patch REBOOT-PROGRAM SELECTOR [SELECTOR]")
	if len(args) < 2 || (args[1] == "read") != (len(args) == 2) {
		return usage
	}
	client, err := connect(args[0])
	if err != nil {
		return err
	}
	if args[1] == "read" {
		return read(ctx, client)
	}
	if args[1] == "patch" {
		return patch(ctx, client, args[2], args[3:])
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: args[2]})
	if err != nil {
		return err
	}
	switch args[1] {
	case "taint":
		return taint(ctx, client, nodes.Items, corev1.TaintEffectNoSchedule)
	case "drain":
		return drain(ctx, client, nodes.Items, len(nodes.Items))
	case "drain-each":
		if err := taint(ctx, client, nodes.Items, corev1.TaintEffectPreferNoSchedule); err != nil {
			return err
		}
		return drain(ctx, client, nodes.Items, 1)
	default:
		return usage
	}
}

func connect(kubeconfig string) (*kubernetes.Clientset, error) {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(config)
}

// taint replaces the nodes' taints.
func taint(ctx context.Context, client kubernetes.Interface, nodes []corev1.Node, effect corev1.TaintEffect) error {
	return setTaints(ctx, client, nodes, corev1.Taint{Key: "dedicated", Value: "batch", Effect: effect})
}

func setTaints(ctx context.Context, client kubernetes.Interface, nodes []corev1.Node, all ...corev1.Taint) error {
	taints, err := json.Marshal(all)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i := range nodes {
		group.Go(func() error {
			_, err := client.CoreV1().Nodes().Patch(ctx, nodes[i].Name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"taints":%s}}`, taints), metav1.PatchOptions{})
			return err
		})
	}
	return group.Wait()
}
