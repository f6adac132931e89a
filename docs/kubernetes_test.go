package docs_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/kubetest"
)

// withKubernetes starts a cluster that has a node to spare, and saves it in the folder as kubectl would.
func withKubernetes(t *testing.T, folder string) {
	p := kubetest.Start(t)
	p.AddNodes(t, 3, 4)
	p.Deploy(t, "Deployment", "web", 6, "1")
	kubetest.Use(t, p.Kubeconfig(p.URL(), p.Admin))
	must(t, os.WriteFile(filepath.Join(folder, "cluster.json"), p.Dump(t, "/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/replicasets"), 0o600))
}
