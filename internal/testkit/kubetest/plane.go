// Package kubetest runs a real Kubernetes control plane on loopback, and plays its kubelets.
package kubetest

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// Context is the name of the one context of every kubeconfig here.
const Context = "prod"

// Plane is etcd, the API server, the scheduler and the controllers of workloads and budgets.
type Plane struct {
	// Admin is a token with every right.
	Admin    string
	dir, url string
	client   *http.Client
	key      *ecdsa.PrivateKey
	kubelet  *kubelet
	t        testing.TB
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start runs the programs until the test ends.
func Start(t testing.TB) *Plane {
	testenv.Long(t)
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		testenv.Program(t, program)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	// The standard library's test certificate is for 127.0.0.1.
	model := httptest.NewTLSServer(nil)
	model.Close()
	tlsKey, err := x509.MarshalPKCS8PrivateKey(model.TLS.Certificates[0].PrivateKey)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(model.Certificate())
	ports := freePorts(t, 3)
	store, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	p := &Plane{
		Admin: rand.Text(), dir: t.TempDir(), url: "https://127.0.0.1:" + ports[2], key: key, t: t,
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}},
	}
	admin := p.Kubeconfig(p.url, p.Admin)
	for name, text := range map[string][]byte{
		"sa.key":     pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}),
		"tls.key":    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: tlsKey}),
		"tls.crt":    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw}),
		"tokens.csv": []byte(p.Admin + ",admin,1,system:masters\n"),
		"scheduler.json": fmt.Appendf(nil, `{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
			"leaderElection": {"leaderElect": false}, "clientConnection": {"kubeconfig": %q, "qps": 500, "burst": 500}}`, admin),
	} {
		must(t, os.WriteFile(filepath.Join(p.dir, name), text, 0o600))
	}
	p.run("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	p.run("kube-apiserver", "--etcd-servers="+store, "--secure-port="+ports[2], "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
		"--authorization-mode=RBAC", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key", "--service-account-issuer=test",
		"--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection")
	Await(t, "the API server", func() bool { _, err := p.Try("GET", "/readyz", nil); return err == nil })
	p.run("kube-controller-manager", "--kubeconfig="+admin, "--leader-elect=false", "--secure-port=0",
		"--controllers=deployment,replicaset,statefulset,disruption", "--kube-api-qps=500", "--kube-api-burst=500")
	p.run("kube-scheduler", "--config=scheduler.json", "--secure-port=0")
	p.startKubelet()
	return p
}

func freePorts(t testing.TB, n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func (p *Plane) run(program string, args ...string) {
	var log bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, []string{"GOGC=400"}, &log, &log
	dieWithParent(cmd)
	must(p.t, cmd.Start())
	p.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			p.t.Errorf("%s ended by itself:\n%s", program, log.Bytes()[max(log.Len()-2000, 0):])
		}
	})
}

// Await waits until something has happened. Its limit only keeps a test from hanging.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for began, pause := time.Now(), 2*time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Sleep(pause); time.Since(began) > 2*time.Minute {
			t.Fatal("waited in vain for " + what)
		}
	}
}

// URL returns the API server's address.
func (p *Plane) URL() string { return p.url }

// Kubeconfig writes one for the API server or a [Plane.Proxy], and returns its path.
func (p *Plane) Kubeconfig(server, token string) string {
	path := filepath.Join(p.dir, rand.Text())
	must(p.t, os.WriteFile(path, fmt.Appendf(nil, `current-context: %[1]s
contexts: [{name: %[1]s, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: %q, certificate-authority: tls.crt}}]
users: [{name: u, user: {token: %q}}]
`, Context, server, token), 0o600))
	return path
}

// Use makes a kubeconfig the one that tonnage finds until a test ends, and hides any cluster that the test runs in.
func Use(t testing.TB, kubeconfig string) {
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
}

// Proxy returns the address of a server that passes on each request which intercept has not answered.
func (p *Plane) Proxy(t testing.TB, intercept func(http.ResponseWriter, *http.Request) (answered bool)) string {
	target, err := url.Parse(p.url)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = p.client.Transport
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (p *Plane) request(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, p.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", "Bearer "+p.Admin)
	if r.Header.Set("Content-Type", "application/yaml"); strings.EqualFold(method, "PATCH") {
		r.Header.Set("Content-Type", "application/merge-patch+json")
	} else if bytes.HasPrefix(body, []byte(`{"`)) {
		r.Header.Set("Content-Type", "application/json")
	}
	return p.client.Do(r)
}
