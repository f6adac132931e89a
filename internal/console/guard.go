package console

import (
	"net/http"
	"net/url"
	"strings"
)

// policy lets a page use the console's own style, script and calls, and nothing else.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// guard stands before every request.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	_ = origins.AddTrustedOrigin(s.Address()) // It is a valid one.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch r.Body = http.MaxBytesReader(w, r.Body, mostBodyBytes); {
		case !s.answersTo(r.Host):
			writeError(w, http.StatusMisdirectedRequest, "this console does not go by that name; --url gives it another")
		case origins.Check(r) != nil:
			writeError(w, http.StatusForbidden, "the request comes from another site")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo refuses a name that someone else's DNS could point at this machine. Any port will do, as for a tunnel.
func (s *Server) answersTo(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	return isLoopback(host) || strings.EqualFold(host, s.public.Hostname()) || s.certificate != nil && s.certificate.leaf().VerifyHostname(host) == nil
}
