package snapshot

import (
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func TestTypedMemoryIsBinaryAndStoredMemoryExact(t *testing.T) {
	s, _, err := parse("s", "hosts: [{id: h, cpu: 1, memory: 16GB}]\nvms: [{id: v, host: h, cpu: 1, memory: 8000000000B}]")
	must(t, err)
	same(t, s.Hosts[0].Size[cluster.Memory], 16*cluster.GiB)
	var stored strings.Builder
	must(t, Write(&stored, s))
	if !strings.Contains(stored.String(), `"8000000000B"`) {
		t.Errorf("a size is not stored in a unit with one meaning:\n%s", &stored)
	}
}
