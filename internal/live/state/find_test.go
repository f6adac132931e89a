package state

import (
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/testkit/audittest"
)

// An address has a folder of its own until the cluster has answered at it.
func TestAnotherAddressBringsItsLogAndItsPause(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	find := func(address string, hosts ...string) Folder {
		f, err := Find(address, func() []string { return hosts })
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	first, silent, by := find("first", "a"), find("second"), audit.Entry{Time: time.Now(), Actor: audit.User("test")}
	if err, other := first.Cordon([]string{"a"}, false, by), silent.SetPause(true, by); err != nil || other != nil || first == silent {
		t.Fatal(err, other, first)
	}
	for range 2 {
		if story := audittest.Story(t, string(find("second", "a"))); story != "cordon a done, pause done" || first.Paused() == nil {
			t.Error(story, first.Paused())
		}
	}
}
