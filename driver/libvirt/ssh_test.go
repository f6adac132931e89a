//go:build linux

package libvirt

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func (r rig) testSSH(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	_, socket, _ := strings.Cut(r.a.URI, "socket=")
	address, key := serveSSH(t, socket)
	known := filepath.Join(home, "known_hosts")
	uri := fmt.Sprintf("qemu+libssh://ops:hunter2@%s/session?socket=%s&known_hosts=%s", address, socket, known)
	c := open(t, Config{Hosts: []Host{{URI: uri}}})

	must(t, os.WriteFile(known, nil, 0o600))
	if _, err := c.Snapshot(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "key is unknown") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with an unknown host key: %v", err)
	}
	must(t, os.WriteFile(known, []byte(knownhosts.Line([]string{address}, key)+"\n"), 0o600))
	if s := take(t, c); len(s.VMs) != 1 || s.Hosts[0].ID != "127.0.0.1" || strings.Contains(fmt.Sprint(s), "hunter2") {
		t.Errorf("snapshot %+v", s)
	}
}

// serveSSH runs a server that joins every channel to one socket.
func serveSSH(t *testing.T, socket string) (string, ssh.PublicKey) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != "hunter2" {
			return nil, errors.New("wrong password")
		}
		return nil, nil
	}}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go forward(conn, config, socket)
		}
	}()
	return listener.Addr().String(), signer.PublicKey()
}

func forward(conn net.Conn, config *ssh.ServerConfig, socket string) {
	defer func() { _ = conn.Close() }()
	_, channels, _, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	channel, _, errChannel := (<-channels).Accept()
	daemon, errDaemon := net.Dial("unix", socket)
	if errChannel != nil || errDaemon != nil {
		return
	}
	defer func() { _ = daemon.Close() }()
	go func() { _, _ = io.Copy(channel, daemon) }()
	_, _ = io.Copy(daemon, channel)
}
