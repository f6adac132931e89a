// Package vsphere reads a vCenter: its hosts, VMs, DRS rules and performance history. It changes
// nothing. It is tested against govmomi's simulator, and has not met a real vCenter.
package vsphere

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/internal/trust"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// loginVariable is the environment variable in which the command looks for USER:PASSWORD.
const loginVariable = "TONNAGE_VSPHERE_LOGIN"

// A request for a page of a large inventory can take minutes.
const requestTimeout, logoutTimeout = 5 * time.Minute, time.Second / 2

func init() {
	driver.Register(driver.Driver{
		Name: "vsphere", Schemes: []string{"vsphere"}, Form: "vsphere://HOST[:PORT]",
		Summary: "a vCenter, which can only be read, with USER:PASSWORD in " + loginVariable,
		Can:     []driver.Capability{driver.History}, TokenVariable: loginVariable,
		Open: func(_ context.Context, o driver.Options) (driver.Source, string, error) {
			v, err := New(Config{URL: o.Address, Login: o.Token, CAFile: o.CAFile, Fingerprint: o.Fingerprint})
			if err != nil {
				return nil, "", err
			}
			return v, v.key(), nil
		},
	})
}

// Config says how to reach a vCenter.
type Config struct {
	// URL is HOST[:PORT], bare or after https:// or vsphere://.
	URL string
	// Login is USER:PASSWORD.
	Login string
	// CAFile is a PEM file to trust in place of the system's roots, and Fingerprint the SHA-256 of the one certificate to trust.
	CAFile, Fingerprint string
}

// VCenter is a [driver.Source]. Each snapshot has a session of its own, so none expires.
type VCenter struct {
	address *url.URL
	login   *url.Userinfo
	trusted *tls.Config
}

// New checks a configuration. It does not yet connect, and its errors never repeat the address or the login.
func New(config Config) (*VCenter, error) {
	if !strings.Contains(config.URL, "://") {
		config.URL = "https://" + config.URL
	}
	u, err := url.Parse(config.URL)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "https" && u.Scheme != "vsphere" || !strings.HasPrefix(vim25.Path+"/", u.Path) {
		return nil, fault.Inputf("a vCenter's address is vsphere://HOST[:PORT], with no user, password or path")
	}
	user, password, _ := strings.Cut(config.Login, ":")
	if user == "" || password == "" {
		return nil, fault.Inputf("vCenter needs a login, USER:PASSWORD: put it in %s, or in a file that the site file's vsphere.token_file names", loginVariable)
	}
	trusted, err := trust.Config(config.CAFile, config.Fingerprint)
	if err != nil {
		return nil, fault.Input(err)
	}
	return &VCenter{&url.URL{Scheme: "https", Host: u.Host, Path: vim25.Path}, url.UserPassword(user, password), trusted}, nil
}

func (v *VCenter) key() string {
	return "vsphere://" + strings.TrimSuffix(strings.ToLower(v.address.Host), ":443")
}

// Close implements [driver.Source].
func (*VCenter) Close() error { return nil }

// Snapshot implements [driver.Source].
func (v *VCenter) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	s, err := v.snapshot(ctx, history)
	if unknown, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && len(unknown.UnverifiedCertificates) > 0 {
		return nil, fmt.Errorf("%s: its certificate is not trusted: give --ca-file or, once you have checked it, --fingerprint %s", v.key(), trust.Fingerprint(unknown.UnverifiedCertificates[0]))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", v.key(), err)
	}
	return s, nil
}

func (v *VCenter) snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	transport := soap.NewClient(v.address, false)
	defer transport.CloseIdleConnections()
	// Its own dialler would fall back on thumbprints.
	transport.DefaultTransport().TLSClientConfig, transport.DefaultTransport().DialTLSContext = v.trusted.Clone(), nil
	transport.Timeout, transport.CheckRedirect = requestTimeout, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := vim25.NewClient(ctx, transport)
	if err != nil {
		return nil, err
	}
	sessions := session.NewManager(client)
	if err := sessions.Login(ctx, v.login); err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTimeout)
		defer cancel()
		_ = sessions.Logout(ctx) // A session that is left ends by itself.
	}()
	now, err := methods.GetCurrentTime(ctx, client)
	if err != nil {
		return nil, err
	}
	in, err := readInventory(ctx, client)
	if err != nil {
		return nil, err
	}
	in.s.Source, in.s.Time = v.key(), time.Duration(now.Unix())*time.Second
	in.addHosts()
	in.addVMs()
	in.addRules()
	limit.Settle(in.s)
	return in.s, cmp.Or(in.addHistory(ctx, client, history), in.s.Validate())
}
