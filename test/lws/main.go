// Lws runs the real LeaderWorkerSet controller against a sandbox. It installs its CRD and
// its webhooks, and serves those on loopback. It exits when its stdin closes.
//
// It takes the path of a kubeconfig, and that of the config folder of LeaderWorkerSet's source.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	lws "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/lws/pkg/controllers"
	"sigs.k8s.io/lws/pkg/webhooks"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: lws KUBECONFIG CONFIG-FOLDER")
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	log.Fatal(run(os.Args[1], os.Args[2]))
}

func run(kubeconfig, manifests string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	ctrllog.SetLogger(zap.New())
	if err := lws.AddToScheme(scheme.Scheme); err != nil {
		return err
	}

	crd := filepath.Join(manifests, "crd", "bases", "leaderworkerset.x-k8s.io_leaderworkersets.yaml")
	if _, err := envtest.InstallCRDs(config, envtest.CRDInstallOptions{Paths: []string{crd}, ErrorIfPathMissing: true}); err != nil {
		return fmt.Errorf("installing the CRD: %w", err)
	}
	hooks := envtest.WebhookInstallOptions{Paths: []string{filepath.Join(manifests, "webhook", "manifests.yaml")}, LocalServingHost: "127.0.0.1"}
	if err := hooks.Install(config); err != nil {
		return fmt.Errorf("installing the webhooks: %w", err)
	}

	mgr, err := manager.New(config, manager.Options{
		Metrics:       metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir}),
	})
	if err != nil {
		return err
	}
	recorder := mgr.GetEventRecorder("leaderworkerset")
	err = errors.Join(
		controllers.SetupIndexes(mgr.GetFieldIndexer()),
		controllers.NewLeaderWorkerSetReconciler(mgr.GetClient(), mgr.GetScheme(), recorder).SetupWithManager(mgr),
		controllers.NewPodReconciler(mgr.GetClient(), mgr.GetScheme(), recorder, nil).SetupWithManager(mgr),
		webhooks.SetupLeaderWorkerSetWebhook(mgr),
		webhooks.NewPodWebhook(nil).Setup(mgr),
	)
	if err != nil {
		return err
	}
	return mgr.Start(context.Background())
}
