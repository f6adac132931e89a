// Package webhook tells another system, such as a chat, what needs an operator's eye.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// timeout bounds what a silent receiver costs a round.
const timeout = 5 * time.Second

// Target is a receiver, or none if it is zero. Either field may be a secret, so no error holds them.
type Target struct{ URL, Token string }

// Validate refuses an address to which the cluster's affairs would travel in the clear.
func (t Target) Validate() error {
	u, err := url.Parse(t.URL)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("its address must begin with https://")
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return errors.New("http:// is only for loopback: use https://")
	}
	return nil
}

// Event is the body of one request.
type Event struct {
	Version int       `json:"version"`
	Event   string    `json:"event"`
	Time    time.Time `json:"time"`
	Source  string    `json:"source"`
	// Title and Lines are plain. Text holds both, as chats take it.
	Title string   `json:"title"`
	Lines []string `json:"lines"`
	Text  string   `json:"text"`
	// Plan is the id of the plan that waits, and Link the console's page for the event.
	Plan string `json:"plan,omitempty"`
	Link string `json:"link,omitempty"`
}

// mostLines keeps a message within what chats show.
const mostLines = 20

// inert keeps names text in Slack and Mattermost: in a block of code, with no way out of it.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// Send posts an event once. It follows no redirect, which could take the token elsewhere.
func (t Target) Send(ctx context.Context, e Event) error {
	if more := len(e.Lines) - mostLines; more > 0 {
		e.Lines = append(e.Lines[:mostLines:mostLines], fmt.Sprintf("and %d more", more))
	}
	block := inert.Replace(strings.Join(append([]string{e.Source}, e.Lines...), "\n"))
	e.Version, e.Text = 1, strings.TrimSpace(fmt.Sprintf("tonnage: %s\n```\n%s\n```\n%s", e.Title, block, e.Link))
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its address cannot be used")
	}
	if request.Header.Set("Content-Type", "application/json"); t.Token != "" {
		request.Header.Set("Authorization", "Bearer "+t.Token)
	}
	client := http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	answer, err := client.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	} else if err != nil {
		return err
	}
	if answer.Body.Close(); answer.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with the status %d", answer.StatusCode)
	}
	return nil
}
