package libvirt

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

const sshTimeout = 20 * time.Second

// sshDialer reaches a daemon's socket through SSH. go-libvirt's own may settle on a kind of
// host key that known_hosts lacks, and tries only one of the user's keys.
type sshDialer struct{ uri *url.URL }

func (d sshDialer) Dial() (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), sshTimeout)
	defer cancel()
	address := net.JoinHostPort(d.uri.Hostname(), cmp.Or(d.uri.Port(), "22"))
	verify, err := knownhosts.New(d.knownHosts()...)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: d.uri.User.Username(), HostKeyCallback: verify, HostKeyAlgorithms: knownKinds(verify, address), Timeout: sshTimeout}
	if self, err := user.Current(); err == nil {
		config.User = cmp.Or(config.User, self.Username)
	}
	var signers []ssh.Signer
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		defer conn.Close()
		if d.mayUse("agent") {
			signers, _ = agent.NewClient(conn).Signers() // The key files may do.
		}
	}
	fromFiles, unusable := d.keys()
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(append(fromFiles, signers...)...)}
	if password, given := d.uri.User.Password(); given && d.mayUse("password") {
		config.Auth = append(config.Auth, ssh.Password(password))
	}
	client, err := ssh.Dial("tcp", address, config)
	if err != nil {
		return nil, errors.Join(err, unusable)
	}
	var failures []error
	for _, socket := range socketsOf(d.uri) {
		conn, err := client.Dial("unix", socket)
		if err == nil {
			return sshConn{conn, client}, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", socket, err))
	}
	return nil, errors.Join(append(failures, client.Close())...)
}

func (d sshDialer) mayUse(method string) bool {
	list := d.uri.Query().Get("sshauth")
	return list == "" || slices.Contains(strings.Split(list, ","), method)
}

// userFiles returns the files of these names in ~/.ssh, as $HOME and as the system has it.
func userFiles(names ...string) (paths []string) {
	home, _ := os.UserHomeDir()
	homes := []string{home}
	if self, err := user.Current(); err == nil {
		homes = append(homes, self.HomeDir)
	}
	for _, home := range slices.Compact(homes) {
		for _, name := range names {
			paths = append(paths, filepath.Join(home, ".ssh", name))
		}
	}
	return paths
}

func existing(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { _, err := os.Stat(path); return err != nil || !filepath.IsAbs(path) })
}

func (d sshDialer) knownHosts() []string {
	if path := d.uri.Query().Get("known_hosts"); path != "" {
		return []string{path}
	}
	config, _ := os.UserConfigDir()
	return existing(append(userFiles("known_hosts"), "/etc/ssh/ssh_known_hosts", filepath.Join(config, "libvirt", "known_hosts")))
}

// knownKinds returns the algorithms of the keys that are on record for a host, or nil for
// any. The error for a key that no host has lists them.
func knownKinds(verify ssh.HostKeyCallback, address string) (algorithms []string) {
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	mismatch, ok := errors.AsType[*knownhosts.KeyError](verify(address, &net.TCPAddr{}, nobody))
	if !ok || len(mismatch.Want) == 0 {
		return nil
	}
	for _, known := range mismatch.Want {
		if isAuthority(known) {
			return nil // Certificates come first anyway.
		} else if kind := known.Key.Type(); kind == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, kind)
		}
	}
	return algorithms
}

func isAuthority(known knownhosts.KnownKey) bool {
	text, _ := os.ReadFile(known.Filename)
	lines := strings.Split(string(text), "\n")
	return known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}

// keys also returns why some files could not be used, as when they have a passphrase.
func (d sshDialer) keys() (signers []ssh.Signer, unusable error) {
	paths := []string{d.uri.Query().Get("keyfile")}
	if !d.mayUse("privkey") {
		return nil, nil
	} else if paths[0] == "" {
		paths = existing(userFiles("id_ed25519", "id_ecdsa", "id_rsa"))
	}
	for _, path := range paths {
		var signer ssh.Signer
		text, err := os.ReadFile(path)
		if err == nil {
			signer, err = ssh.ParsePrivateKey(text)
		}
		if err != nil {
			unusable = errors.Join(unusable, fmt.Errorf("the key %s: %w", path, err))
			continue
		}
		signers = append(signers, signer)
	}
	return signers, unusable
}

// sshConn ends its SSH connection when it is closed.
type sshConn struct {
	net.Conn
	client *ssh.Client
}

func (c sshConn) Close() error { return c.client.Close() }
