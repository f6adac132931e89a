package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket"
	"github.com/digitalocean/go-libvirt/socket/dialers"
)

const (
	// A host that takes longer counts as not answering. A survey reads every guest's
	// definition, so it gets more time than a question about one.
	locateTimeout = 10 * time.Second
	surveyTimeout = 30 * time.Second
	// closeTimeout keeps a host that hangs from holding up the end of a command.
	closeTimeout = 2 * time.Second
	// maxCalls bounds what piles up behind a daemon that hangs.
	maxCalls = 64
)

// daemon is a pool of connections to one host. Each call has a connection to itself:
// libvirt serves only five requests of a client at once, and a move holds one to its end.
type daemon struct {
	id, address, migrateURI string
	uri, peer               *url.URL
	calls                   chan struct{}

	mutex  sync.Mutex
	idle   []*virt.Libvirt
	closed bool
}

func newDaemon(host Host) (*daemon, error) {
	uri, err := parseURI(host.URI)
	if err == nil {
		err = checkDialable(uri)
	}
	if err != nil {
		return nil, fmt.Errorf("its URI: %w", err)
	}
	peer, err := parseURI(cmp.Or(host.PeerURI, host.URI))
	if err != nil {
		return nil, fmt.Errorf("its peer URI: %w", err)
	}
	if host.PeerURI == "" {
		// The other options, such as keyfile and pkipath, name files of this machine.
		options := peer.Query()
		maps.DeleteFunc(options, func(key string, _ []string) bool { return key != "socket" && key != "mode" && key != "name" })
		if len(options) < len(peer.Query()) {
			peer.RawQuery = options.Encode()
		}
	}
	if peer.User != nil {
		// Daemons have no use for a password, and quote this URI in their errors and logs.
		peer.User = url.User(peer.User.Username())
	}
	return &daemon{
		id: host.ID, address: addressOf(uri), migrateURI: host.MigrateURI,
		uri: uri, peer: peer, calls: make(chan struct{}, maxCalls),
	}, nil
}

// ask runs call on a connection to d. The protocol cannot cancel a call, so when ctx
// ends the call is left to finish by itself.
func ask[T any](ctx context.Context, d *daemon, call func(*virt.Libvirt) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	var none T
	select {
	case d.calls <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	answered := make(chan answer, 1)
	go func() {
		defer func() { <-d.calls }()
		conn, err := d.take()
		if err != nil {
			answered <- answer{err: err}
			return
		}
		var a answer
		if a.err = context.Cause(ctx); a.err == nil {
			a.value, a.err = call(conn)
		}
		d.release(conn)
		answered <- a
	}()
	select {
	case a := <-answered:
		return a.value, d.withoutSecrets(a.err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
}

func (d *daemon) take() (*virt.Libvirt, error) {
	d.mutex.Lock()
	for len(d.idle) > 0 {
		conn := d.idle[len(d.idle)-1]
		d.idle = d.idle[:len(d.idle)-1]
		if conn.IsConnected() {
			d.mutex.Unlock()
			return conn, nil
		}
	}
	closed := d.closed
	d.mutex.Unlock()
	if closed {
		return nil, errors.New("the cluster is closed")
	}
	return connect(d.uri)
}

// socketsOf returns where a daemon may listen: libvirtd's socket, and then virtqemud's.
func socketsOf(uri *url.URL) []string {
	if socket := uri.Query().Get("socket"); socket != "" {
		return []string{socket}
	}
	return []string{"/var/run/libvirt/libvirt-sock", "/var/run/libvirt/virtqemud-sock"}
}

func connect(uri *url.URL) (*virt.Libvirt, error) {
	var dialer socket.Dialer = sshDialer{uri}
	if uri.Host == "" {
		sockets := socketsOf(uri)
		dialer = dialers.NewLocal(dialers.WithSocket(append(existing(slices.Clone(sockets)), sockets...)[0]))
	} else if !strings.Contains(uri.Scheme, "ssh") {
		return virt.ConnectToURI(uri)
	}
	conn := virt.NewWithDialer(dialer)
	if err := conn.ConnectToURI(virt.RemoteURI(uri)); err != nil {
		return nil, fmt.Errorf("failed to connect to libvirt: %w", err)
	}
	return conn, nil
}

func (d *daemon) release(conn *virt.Libvirt) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		go hangUp(conn)
		return
	}
	d.idle = append(d.idle, conn)
}

func (d *daemon) close() {
	d.mutex.Lock()
	idle := d.idle
	d.idle, d.closed = nil, true
	d.mutex.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, conn := range idle {
			hangUp(conn)
		}
	}()
	select {
	case <-done:
	case <-time.After(closeTimeout):
	}
}

// hangUp ignores errors, which say only that the connection was already gone.
func hangUp(conn *virt.Libvirt) { _ = conn.Disconnect() }

func (d *daemon) withoutSecrets(err error) error {
	password, _ := d.uri.User.Password()
	if err == nil || password == "" || !strings.Contains(err.Error(), password) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), password, "***"))
}

// refusedWith reports whether the daemon answered with one of these error codes.
func refusedWith(err error, codes ...virt.ErrorNumber) bool {
	var refusal virt.Error
	return errors.As(err, &refusal) && slices.Contains(codes, virt.ErrorNumber(refusal.Code))
}

// lost reports whether err is a failure of the connection, as opposed to a refusal.
func lost(err error) bool { return err != nil && !errors.As(err, new(virt.Error)) }

// numbers returns the whole numbers among a daemon's named values.
func numbers(params []virt.TypedParam) map[string]int64 {
	values := map[string]int64{}
	for _, param := range params {
		switch value := param.Value.I.(type) {
		case int32:
			values[param.Field] = int64(value)
		case uint32:
			values[param.Field] = int64(value)
		case int64:
			values[param.Field] = value
		case uint64:
			values[param.Field] = int64(value)
		}
	}
	return values
}
