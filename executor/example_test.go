package executor_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/plan"
)

// With a saved cluster, a check needs no client.
func ExampleCheck() {
	p, err := plan.Load("../examples/plans/reserve-batch-pool.yaml")
	if err != nil {
		log.Fatal(err)
	}
	preview, err := executor.Check(context.Background(), executor.Config{}, p, executor.CheckOptions{Snapshot: "testdata/cluster.yaml"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(preview.Verdict, preview.Nodes)
	for _, move := range preview.Moves {
		fmt.Println(move.Pod, "moves from", move.From, "to", move.To)
	}
	// Output:
	// pass [n1]
	// shop/web-0 moves from n1 to n2
}

func ExampleRollout() {
	p, err := plan.Load("plan.yaml")
	if err != nil {
		log.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", "kubeconfig")
	if err != nil {
		log.Fatal(err)
	}
	config.QPS, config.Burst = 200, 200
	cluster := executor.Config{Client: kubernetes.NewForConfigOrDie(config), Server: config.Host}

	run := executor.Rollout(context.Background(), cluster, p, executor.RolloutOptions{Confirmed: true})
	for event := range run.Events() {
		if node, ok := event.Data.(executor.NodeChanged); ok {
			fmt.Println(node.Node, node.State)
		}
	}
	// A run that fails has rolled itself back. One that stopped has changes in place.
	if run.Result().Outcome == executor.Stopped {
		undone := executor.Rollback(context.Background(), cluster, p.Name, executor.RollbackOptions{Confirmed: true}).Result()
		fmt.Println(undone.Outcome, undone.Restored)
	}
}
