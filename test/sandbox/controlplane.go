package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	loopback     = "127.0.0.1"
	serviceRange = "10.96.0.0/16"
	// startTimeout allows for a small machine that is busy compiling.
	startTimeout = 5 * time.Minute
)

var (
	//go:embed stages.yaml
	stages string
	//go:embed audit-policy.yaml
	auditPolicy string
	//go:embed scheduler.yaml
	schedulerConfig string
)

type controlPlane struct {
	children *family
	bin      binaries
	creds    credentials
	opts     options

	dir, kubeconfig, auditLog   string
	apiPort, etcdPort, peerPort string

	servers   []*server
	apiServer *server
	kubelets  *server
	crashed   chan error
}

func startControlPlane(ctx context.Context, children *family, bin binaries, opts options) (*controlPlane, error) {
	for attempt := 1; ; attempt++ {
		cp := &controlPlane{children: children, bin: bin, opts: opts, crashed: make(chan error, 1)}
		err := cp.start(ctx)
		if err == nil {
			return cp, nil
		}
		cp.stop()
		// Another process may take a port between our choosing it and a server binding it.
		crash, ok := errors.AsType[*exitError](err)
		if !ok || !strings.Contains(crash.log, "address already in use") || attempt == 3 {
			return nil, err
		}
	}
}

func (cp *controlPlane) start(ctx context.Context) error {
	if err := cp.configure(); err != nil {
		return err
	}
	if _, err := cp.run(cp.bin.etcd, cp.etcdFlags()); err != nil {
		return err
	}
	if err := cp.startAPIServer(ctx); err != nil {
		return err
	}
	if cp.opts.bare {
		return cp.await(ctx, "/api/v1/namespaces/default")
	}
	for program, flags := range map[string][]string{
		cp.bin.controllerManager: cp.controllerManagerFlags(),
		cp.bin.scheduler:         cp.schedulerFlags(),
	} {
		if _, err := cp.run(program, flags); err != nil {
			return err
		}
	}
	if cp.simulated() {
		client, err := cp.client()
		if err != nil {
			return err
		}
		go heartbeats{core: client.CoreV1(), leases: client.CoordinationV1().Leases(corev1.NamespaceNodeLease), staggered: cp.opts.staggered}.run(ctx, cp.opts.heartbeat)
		if err := cp.startKubelets(); err != nil {
			return err
		}
	}
	// No pod is admitted until the controllers have furnished its namespace.
	for _, namespace := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
		for _, object := range []string{"serviceaccounts/default", "configmaps/kube-root-ca.crt"} {
			if err := cp.await(ctx, "/api/v1/namespaces/"+namespace+"/"+object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (cp *controlPlane) configure() (err error) {
	cp.dir, err = os.MkdirTemp("", "taintctl-sandbox-")
	if err != nil {
		return err
	}
	cp.creds, err = newCredentials(cp.opts.address, cp.opts.realNodes)
	if err != nil {
		return fmt.Errorf("making credentials: %w", err)
	}
	for _, port := range []*string{&cp.apiPort, &cp.etcdPort, &cp.peerPort} {
		*port, err = freePort()
		if err != nil {
			return err
		}
	}
	if cp.opts.audit {
		cp.auditLog = cp.path("audit.log")
	}
	cp.kubeconfig = cp.path("kubeconfig")
	return writeFiles(cp.dir, map[string]string{
		"tls.crt":           string(cp.creds.cert),
		"tls.key":           string(cp.creds.key),
		"tokens.csv":        cp.creds.tokenFile(),
		"kubeconfig":        cp.creds.kubeconfig(cp.url(), cp.creds.adminToken),
		"control-plane":     cp.creds.kubeconfig(cp.url(), cp.creds.controlPlaneToken),
		"stages.yaml":       stages,
		"audit-policy.yaml": auditPolicy,
		"scheduler.yaml":    schedulerConfig,
	})
}

func (cp *controlPlane) startAPIServer(ctx context.Context) (err error) {
	cp.apiServer, err = cp.run(cp.bin.apiServer, cp.apiServerFlags())
	if err != nil {
		return err
	}
	return cp.await(ctx, "/readyz")
}

func (cp *controlPlane) simulated() bool { return len(cp.opts.realNodes) == 0 }

func (cp *controlPlane) client() (*kubernetes.Clientset, error) {
	return kubernetes.NewForConfig(&rest.Config{
		Host:            cp.url(),
		BearerToken:     cp.creds.controlPlaneToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: cp.creds.cert},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		Proxy:           http.ProxyURL(nil), // Not the user's.
		QPS:             -1,
	})
}

func (cp *controlPlane) startKubelets() (err error) {
	cp.kubelets, err = cp.run(cp.bin.kwok, cp.kwokFlags())
	return err
}

func (cp *controlPlane) run(program string, flags []string) (*server, error) {
	cmd := cp.children.adopt(exec.Command(program, flags...))
	cmd.Dir = cp.dir
	// The user's proxies, kubeconfig and ETCD_* settings must not reach the servers.
	cmd.Env = []string{"HOME=" + cp.dir}
	if cp.opts.crowded {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1", "GOGC=400")
	}
	s, err := startServer(cmd, cp.path(filepath.Base(program)+".log"), cp.crashed)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", filepath.Base(program), err)
	}
	cp.servers = append(cp.servers, s)
	return s, nil
}

// await returns once the API server answers a GET of path with 200.
func (cp *controlPlane) await(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	client := cp.creds.client()
	defer client.CloseIdleConnections()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, cp.url()+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+cp.creds.controlPlaneToken)
	for {
		if reply, err := client.Do(request); err == nil {
			_, _ = io.Copy(io.Discard, reply.Body)
			_ = reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case err := <-cp.crashed:
			return err
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", path, context.Cause(ctx))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (cp *controlPlane) stop() {
	// Clients first, so that none crashes for want of the server it uses.
	for i := range cp.servers {
		cp.servers[len(cp.servers)-1-i].kill()
	}
	_ = os.RemoveAll(cp.dir)
}

func (cp *controlPlane) path(name string) string { return filepath.Join(cp.dir, name) }

func (cp *controlPlane) url() string {
	return "https://" + net.JoinHostPort(cp.opts.address, cp.apiPort)
}

// freePort picks below the range that the kernel gives to outgoing connections,
// one of which could otherwise take the API server's port during a restart.
func freePort() (port string, err error) {
	for range 100 {
		port = strconv.Itoa(12000 + rand.IntN(18000))
		var listener net.Listener
		listener, err = net.Listen("tcp", net.JoinHostPort(loopback, port))
		if err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("finding a free port: %w", err)
}
