package docs_test

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

// withCluster starts a crowded stand-in for pve1.example.org, puts the files that an
// operator would have in the folder, and returns the page with its addresses made local.
func withCluster(t *testing.T, folder, page string) string {
	var c proxmoxtest.Cluster
	for i := 1; i <= 5; i++ {
		c.Nodes = append(c.Nodes, proxmoxtest.Node{Name: fmt.Sprint("pve", i)})
		c.Guests = append(c.Guests, proxmoxtest.Guest{ID: 100 + i, Node: "pve1", Cores: 4, GiB: 8, CPU: 0.5})
	}
	server := proxmoxtest.Start(t, c)
	t.Setenv(proxmox.TokenVariable, proxmoxtest.Token)
	for name, text := range map[string]string{
		"pve-root-ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"token.txt":       proxmoxtest.Token,
		"login.txt":       "reader@vsphere.local:secret",
		"site.yaml":       fmt.Sprintf("version: 1\nproxmox: {url: %q, ca_file: pve-root-ca.pem}\n", server.URL),
	} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	address := server.Listener.Addr().String()
	return strings.NewReplacer("pve1.example.org:8006", address, "pve1.example.org", address, "127.0.0.1:9750", "127.0.0.1:0").Replace(page)
}
