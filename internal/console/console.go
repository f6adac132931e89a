// Package console serves the pages and the JSON API of tonnage serve. It is a thin front over
// [app.Console]: each page shows just what the API's call of the same path returns.
package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
)

// The limits of docs/operator/console.md.
const (
	mostConnections = 512
	mostHeaderBytes = 64 << 10
	mostBodyBytes   = 1 << 20
	readTimeout     = 15 * time.Second
	// writeTimeout outlasts a search, and the check of a large plan.
	writeTimeout = 5 * time.Minute
)

// Options says where to listen, and whom to let in.
type Options struct {
	Listen string
	// CertFile and KeyFile turn TLS on. URL is the address of a proxy in front, if there is one.
	CertFile, KeyFile, URL string
	// Users is a file of package users. Without one, the server makes up a first token.
	Users string
	Log   *slog.Logger
}

// Server is a console that listens.
type Server struct {
	Options
	listener net.Listener
	// certificate is nil without TLS, and public is the address that people use.
	certificate *certificate
	public      *url.URL
	logins      *logins

	console *app.Console
	pages   pages
}

// Listen refuses options that would leave the console open to others, and then takes its address.
func Listen(o Options) (s *Server, err error) {
	s = &Server{Options: o}
	host, port, err := net.SplitHostPort(o.Listen)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	switch {
	case err != nil:
		return nil, fault.Inputf("--listen: %q is not an address with a port, such as 127.0.0.1:9750", o.Listen)
	case (o.CertFile == "") != (o.KeyFile == ""):
		return nil, fault.Inputf("give both --tls-cert and --tls-key")
	case o.CertFile == "" && !isLoopback(host):
		return nil, fault.Inputf("--listen: %s is not a loopback address, so it needs TLS: give --tls-cert and --tls-key", o.Listen)
	case o.CertFile != "":
		s.certificate = &certificate{certFile: o.CertFile, keyFile: o.KeyFile}
		if _, err := s.certificate.get(nil); err != nil {
			return nil, fault.Inputf("--tls-cert and --tls-key: %w", err)
		}
	}
	if s.public, err = parsePublic(o.URL); err != nil {
		return nil, err
	}
	if s.logins, err = newLogins(o.Users, o.Log); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, fault.Inputf("--listen: %w", err)
	}
	s.public = cmp.Or(s.public, s.ownAddress(host))
	return s, nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func parsePublic(address string) (*url.URL, error) {
	if address == "" {
		return nil, nil
	}
	u, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.String() != "https://"+u.Host {
		return nil, fault.Inputf("--url must be https:// and a host, with no path, such as https://tonnage.example.org")
	}
	return u, nil
}

// ownAddress takes a name from the certificate, unless that is good for the address itself.
func (s *Server) ownAddress(host string) *url.URL {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	if s.certificate == nil {
		return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	}
	if leaf := s.certificate.leaf(); leaf.VerifyHostname(host) != nil && len(leaf.DNSNames) > 0 {
		host = leaf.DNSNames[0]
	} else if leaf.VerifyHostname(host) != nil && len(leaf.IPAddresses) > 0 {
		host = leaf.IPAddresses[0].String()
	}
	return &url.URL{Scheme: "https", Host: net.JoinHostPort(host, port)}
}

// Address is where people find the console, and holds no secret.
func (s *Server) Address() string { return s.public.String() }

// FirstLogin is the address with the first token, if there is no file of users.
func (s *Server) FirstLogin() string {
	if s.logins.firstToken == "" {
		return s.Address()
	}
	return s.Address() + "/?token=" + s.logins.firstToken
}

// Close gives the address up.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve runs a console's controller and answers for it, until ctx ends or the controller fails.
func (s *Server) Serve(ctx context.Context, c *app.Console, metrics http.Handler) error {
	s.console, s.pages, c.Link = c, newPages(c.Status().Kind == "simulation"), s.Address()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{
		Handler: s.guard(s.mux(metrics)), ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: mostHeaderBytes,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
	s.Log.Info("listening", "address", s.listener.Addr().String())
	served := make(chan error, 1)
	go func() {
		defer stop()
		if listener := netutil.LimitListener(s.listener, mostConnections); s.certificate == nil {
			served <- server.Serve(listener)
		} else {
			server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.certificate.get}
			served <- server.ServeTLS(listener, "", "")
		}
	}()
	err := c.Run(ctx)
	_ = server.Close()
	if failure := <-served; !errors.Is(failure, http.ErrServerClosed) {
		err = errors.Join(err, failure)
	}
	return err
}
