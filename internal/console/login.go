package console

import (
	"crypto/rand"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/users"
)

// The limits of docs/operator/console.md. A page that is open keeps its session from idling.
const (
	sessionIdle  = 12 * time.Hour
	sessionLife  = 7 * 24 * time.Hour
	mostSessions = 100
)

type session struct {
	// token is the digest of the one that began it, so that it ends with that.
	token       string
	began, used time.Time
}

func (s session) expired() bool {
	return time.Since(s.used) > sessionIdle || time.Since(s.began) > sessionLife
}

// account is a user, with how often that one may read and change.
type account struct {
	users.User
	reads, changes *rate.Limiter
}

// logins knows who may come in, and who has. Its maps go by digests, so a lookup's time tells nothing of a secret.
type logins struct {
	path       string
	firstToken string
	log        *slog.Logger
	// failures is shared by all, as behind a proxy all have one address. It never holds up a right token.
	failures *rate.Limiter

	mutex    sync.Mutex
	file     os.FileInfo
	accounts map[string]*account
	sessions map[string]session
}

func newLogins(path string, log *slog.Logger) (*logins, error) {
	l := &logins{path: path, log: log, failures: rate.NewLimiter(1, 20), sessions: map[string]session{}}
	if path == "" {
		var first users.User
		first, l.firstToken = users.New(audit.User("").Who, users.Approver)
		l.admit([]users.User{first})
		return l, nil
	}
	if err := l.reload(); err != nil {
		return nil, err
	} else if len(l.accounts) == 0 {
		return nil, fault.Inputf("%s has no users; tonnage user adds one", path)
	}
	return l, nil
}

func (l *logins) admit(all []users.User) {
	l.accounts = map[string]*account{}
	for _, u := range all {
		l.accounts[u.Digest] = &account{u, rate.NewLimiter(50, 300), rate.NewLimiter(5, 50)}
	}
}

// reload reads the file if it has changed. While it is broken, nobody comes in.
func (l *logins) reload() error {
	now, _ := os.Stat(l.path)
	if was := l.file; l.accounts != nil && (now == nil && was == nil || now != nil && was != nil && os.SameFile(now, was) && now.ModTime().Equal(was.ModTime()) && now.Size() == was.Size()) {
		return nil
	}
	all, err := users.Read(l.path)
	if l.file = now; err != nil {
		all = nil
	}
	l.admit(all)
	return err
}

// find returns the account of a token's digest, or nil. The caller holds the lock.
func (l *logins) find(digest string) *account {
	if l.path != "" {
		if err := l.reload(); err != nil {
			l.log.Error("nobody can log in", "cause", err.Error())
		}
	}
	return l.accounts[digest]
}

func (l *logins) byToken(token string) *account {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.find(users.Digest(strings.TrimSpace(token)))
}

func (l *logins) bySession(id string) *account {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	key := users.Digest(id)
	s, known := l.sessions[key]
	if !known || s.expired() {
		return nil
	}
	s.used = time.Now()
	l.sessions[key] = s
	return l.find(s.token)
}

// begin returns the id of a new session. A user who has too many loses the one that was used longest ago.
func (l *logins) begin(a *account) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	maps.DeleteFunc(l.sessions, func(_ string, s session) bool { return s.expired() })
	own, oldest := 0, ""
	for key, s := range l.sessions {
		if s.token != a.Digest {
			continue
		} else if own++; oldest == "" || s.used.Before(l.sessions[oldest].used) {
			oldest = key
		}
	}
	if own >= mostSessions {
		delete(l.sessions, oldest)
	}
	id := rand.Text()
	l.sessions[users.Digest(id)] = session{a.Digest, time.Now(), time.Now()}
	return id
}

func (l *logins) end(id string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.sessions, users.Digest(id))
}

// cookie is named for the port, since browsers share cookies among the ports of a host.
func (s *Server) cookie(value string) *http.Cookie {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	c := &http.Cookie{Name: "tonnage-" + port, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.public.Scheme == "https"}
	if c.Secure {
		c.Name = "__Host-" + c.Name
	}
	return c
}

// identify returns who has sent a request, or nil and whether a wrong token came with it.
func (s *Server) identify(r *http.Request) (a *account, guessed bool) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		a = s.logins.byToken(token)
		return a, a == nil
	}
	if c, err := r.Cookie(s.cookie("").Name); err == nil {
		a = s.logins.bySession(c.Value)
	}
	return a, false
}

// private lets only those in who have logged in, and only approvers change anything.
func (s *Server) private(next func(http.ResponseWriter, *http.Request, users.User)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Only the first token may be in an address, which a browser's history keeps: it ends with the process.
		if query := r.URL.Query(); r.Method == http.MethodGet && query.Has("token") && s.logins.firstToken != "" && !isAPI(r) {
			token := query.Get("token")
			query.Del("token")
			s.enter(w, r, token, strings.TrimSuffix(r.URL.EscapedPath()+"?"+query.Encode(), "?"))
			return
		}
		a, guessed := s.identify(r)
		switch reads := r.Method == http.MethodGet || r.Method == http.MethodHead; {
		case a == nil && reads:
			s.turnAway(w, r, guessed, r.URL.RequestURI())
		case a == nil:
			s.turnAway(w, r, guessed, "/")
		case reads && !a.reads.Allow(), !reads && !a.changes.Allow():
			s.fail(w, r, a.User, errTooOften)
		case !reads && a.Role != users.Approver:
			s.fail(w, r, a.User, errViewer)
		default:
			next(w, r, a.User)
		}
	}
}

// turnAway asks for a login, after which a browser goes on to a page.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, guessed bool, next string) {
	status, message := http.StatusUnauthorized, "log in, or send a token as Authorization: Bearer"
	if guessed && !s.logins.failures.Allow() {
		status, message = http.StatusTooManyRequests, "too many wrong tokens; wait a moment"
		w.Header().Set("Retry-After", "1")
	} else if guessed {
		message = "that token is not known"
		s.Log.Warn("a login was refused", "from", r.RemoteAddr)
	}
	if w.Header().Set("WWW-Authenticate", "Bearer"); isAPI(r) {
		writeError(w, status, message)
		return
	}
	if !guessed {
		message = ""
	}
	s.pages.write(w, status, "login", view{Title: "Log in", Data: map[string]any{"Message": message, "Next": local(next), "First": s.logins.firstToken != ""}})
}

func (s *Server) enter(w http.ResponseWriter, r *http.Request, token, next string) {
	a := s.logins.byToken(token)
	if a == nil {
		s.turnAway(w, r, true, next)
		return
	} else if !a.reads.Allow() {
		s.fail(w, r, a.User, errTooOften)
		return
	}
	s.Log.Info("logged in", "user", a.Name, "role", a.Role, "from", r.RemoteAddr)
	http.SetCookie(w, s.cookie(s.logins.begin(a)))
	http.Redirect(w, r, local(next), http.StatusSeeOther)
}

func (s *Server) logIn(w http.ResponseWriter, r *http.Request) {
	s.enter(w, r, r.PostFormValue("token"), r.PostFormValue("next"))
}

func (s *Server) logOut(w http.ResponseWriter, r *http.Request) {
	gone := s.cookie("")
	if c, err := r.Cookie(gone.Name); err == nil {
		s.logins.end(c.Value)
	}
	gone.MaxAge = -1
	http.SetCookie(w, gone)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// local returns a path of the console as it is, and the first page for anything that could lead elsewhere.
func local(next string) string {
	path, _, _ := strings.Cut(next, "?")
	if _, isPage := titles[path]; !isPage {
		return "/"
	}
	return next
}
