package proxmox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/tonnage/tonnage/driver"
)

// How long one plan's run reuses an answer.
const (
	clusterFactsAge = 2 * time.Minute
	localFactsAge   = 15 * time.Minute // of one guest or node
	// sightAge lets the check and the request of a move share the look that came just before them.
	sightAge = time.Second
)

type memoEntry struct {
	at   time.Time
	data json.RawMessage
	err  error
}

// getKept is get for what seldom changes.
func (c *Cluster) getKept(ctx context.Context, path string, data any) error {
	return c.getAged(ctx, path, path, clusterFactsAge, data)
}

// getAged is get, unless this run has an answer under the key that is younger than age.
func (c *Cluster) getAged(ctx context.Context, key, path string, age time.Duration, data any) error {
	memo := driver.Memo(ctx)
	if memo == nil {
		return c.get(ctx, path, data)
	}
	kept, _ := memo.Load(c.address + key)
	entry, found := kept.(memoEntry)
	if !found || time.Since(entry.at) >= age {
		entry = memoEntry{at: time.Now()}
		entry.err = c.get(ctx, path, &entry.data)
		if entry.err == nil || refused(entry.err, http.StatusForbidden) || unknownCall(entry.err) || path == groupsPath {
			memo.Store(c.address+key, entry)
		}
	}
	if entry.err != nil || len(entry.data) == 0 {
		return entry.err
	}
	if err := json.Unmarshal(entry.data, data); err != nil {
		return fmt.Errorf("GET %s: the reply is not what Proxmox VE sends: %s", path, c.clean(err.Error()))
	}
	return nil
}

// unknownCall reports whether the server's version lacks a call.
func unknownCall(err error) bool {
	return refused(err, http.StatusNotImplemented) || refused(err, http.StatusNotFound)
}
