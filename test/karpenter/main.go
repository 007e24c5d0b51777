// Karpenter runs the real Karpenter, with its kwok provider, against a sandbox. Unlike the
// provider's own command it listens on no port, and it installs its CRDs. It exits when its stdin closes.
//
// It takes Karpenter's flags, and the path of a kubeconfig in SANDBOX_KUBECONFIG.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/apis"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

func main() {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	log.Fatal(run())
}

func run() error {
	path := os.Getenv("SANDBOX_KUBECONFIG")
	if path == "" {
		return errors.New("set SANDBOX_KUBECONFIG to the kubeconfig of a sandbox")
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return err
	}
	config.QPS = -1
	ctrllog.SetLogger(zap.New())
	ctx := injection.WithOptionsOrDie(context.Background(), options.Injectables...)
	if err := installCRDs(ctx, config); err != nil {
		return fmt.Errorf("installing the CRDs: %w", err)
	}

	mgr, err := manager.New(config, manager.Options{Metrics: metrics.Options{BindAddress: "0"}, BaseContext: func() context.Context { return ctx }})
	if err != nil {
		return err
	}
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	machines, err := kwok.ConstructInstanceTypes(ctx)
	if err != nil {
		return err
	}
	cloud, now := kwok.NewCloudProvider(ctx, mgr.GetClient(), machines), clock.RealClock{}
	recorder := events.NewRecorder(mgr.GetEventRecorderFor("karpenter")) //nolint:staticcheck // Karpenter's recorder takes the older kind.
	cluster := state.NewCluster(now, mgr.GetClient(), cloud)
	for _, c := range controllers.NewControllers(ctx, mgr, now, mgr.GetClient(), recorder, cloud, cloud, cluster, nodeoverlay.NewInstanceTypeStore()) {
		if err := c.Register(ctx, mgr); err != nil {
			return err
		}
	}
	return mgr.Start(ctx)
}

// installCRDs returns once the API server serves them.
func installCRDs(ctx context.Context, config *rest.Config) error {
	api, err := clientset.NewForConfig(config)
	if err != nil {
		return err
	}
	crds := slices.Concat(apis.CRDs, kwokapis.CRDs)
	for _, crd := range crds {
		if _, err := api.ApiextensionsV1().CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		for _, crd := range crds {
			served, _ := api.Discovery().ServerResourcesForGroupVersion(crd.Spec.Group + "/" + crd.Spec.Versions[0].Name)
			if served == nil || !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
				return false, nil
			}
		}
		return true, nil
	})
}

// addIndexes adds the fields by which Karpenter's controllers list from their cache.
func addIndexes(ctx context.Context, cache client.FieldIndexer) error {
	errs := []error{
		index(ctx, cache, &corev1.Pod{}, "spec.nodeName", func(p *corev1.Pod) string { return p.Spec.NodeName }),
		index(ctx, cache, &corev1.Node{}, "spec.providerID", func(n *corev1.Node) string { return n.Spec.ProviderID }),
		index(ctx, cache, &storagev1.VolumeAttachment{}, "spec.nodeName", func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName }),
		index(ctx, cache, &v1.NodeClaim{}, "status.providerID", func(c *v1.NodeClaim) string { return c.Status.ProviderID }),
	}
	for field, of := range map[string]func(*v1.NodeClassReference) string{
		"group": func(r *v1.NodeClassReference) string { return r.Group },
		"kind":  func(r *v1.NodeClassReference) string { return r.Kind },
		"name":  func(r *v1.NodeClassReference) string { return r.Name },
	} {
		errs = append(errs,
			index(ctx, cache, &v1.NodeClaim{}, "spec.nodeClassRef."+field, func(c *v1.NodeClaim) string { return of(c.Spec.NodeClassRef) }),
			index(ctx, cache, &v1.NodePool{}, "spec.template.spec.nodeClassRef."+field, func(p *v1.NodePool) string { return of(p.Spec.Template.Spec.NodeClassRef) }))
	}
	return errors.Join(errs...)
}

func index[T client.Object](ctx context.Context, cache client.FieldIndexer, kind T, field string, value func(T) string) error {
	return cache.IndexField(ctx, kind, field, func(o client.Object) []string { return []string{value(o.(T))} })
}
