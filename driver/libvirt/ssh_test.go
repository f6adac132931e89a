//go:build linux

package libvirt

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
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

var testHome string

// TestMain hides the user's own keys. A test that did so itself could not run in parallel.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err := errors.Join(err, os.Setenv("HOME", home), os.Unsetenv("SSH_AUTH_SOCK")); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	testHome = home
	m.Run()
}

func (r rig) testSSH(t *testing.T) {
	home := t.TempDir()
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

	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	folder := filepath.Join(testHome, ".ssh")
	defer func() { must(t, os.RemoveAll(folder)) }()
	must(t, errors.Join(err, os.Mkdir(folder, 0o700), os.Rename(known, filepath.Join(folder, "known_hosts"))))
	must(t, os.WriteFile(filepath.Join(folder, "key"), pem.EncodeToMemory(block), 0o600))
	take(t, open(t, Config{Hosts: []Host{{URI: fmt.Sprintf("qemu+ssh://keyed@%s/session?socket=%s&keyfile=%s/key", address, socket, folder)}}}))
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
	config.PublicKeyCallback = func(conn ssh.ConnMetadata, _ ssh.PublicKey) (*ssh.Permissions, error) {
		if conn.User() != "keyed" {
			return nil, errors.New("wrong key")
		}
		return nil, nil
	}
	config.AddHostKey(signer)
	// A client that is not told otherwise prefers this key, which known_hosts lacks.
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	preferred, err := ssh.NewSignerFromKey(other)
	must(t, err)
	config.AddHostKey(preferred)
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
