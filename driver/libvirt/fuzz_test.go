package libvirt

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzDomain(f *testing.F) {
	f.Add(`<domain type="kvm"><name>a</name><memory>1024</memory><clock><timer name="tsc" frequency="1"/></clock><devices>` +
		`<disk type="file"><source file="/vm/a"/><backingStore type="volume"><source pool="p" volume="v"/></backingStore></disk>` +
		`<interface type="bridge"><source network="n" bridge="b"/></interface><interface type="direct"><source dev="e"/></interface></devices></domain>`)
	f.Add(`<domain><devices><interface><source network="n"/></interface></devices></domain>`)
	f.Fuzz(func(t *testing.T, text string) {
		var g guest
		if g.parse(text) != nil {
			return
		}
		new(survey{offers: map[need]bool{}}).offerInterfacesOf(&g)
		if d := demandsOf(&g.Domain, nil, nil); len(g.Devices.Hostdevs) > 0 && d.fixed == "" {
			t.Error("a VM with a host's device may move")
		}
	})
}

func FuzzURIKeepsItsPassword(f *testing.F) {
	f.Add("qemu+ssh", "host:22/system?socket=/s")
	f.Fuzz(func(t *testing.T, scheme, rest string) {
		const password = "s3cr3t-w0rd"
		if plain, _ := url.QueryUnescape(scheme + rest); strings.Contains(scheme+rest+plain, password) || strings.ContainsAny(scheme, ":/?#") {
			t.Skip()
		}
		uri, err := parseURI(scheme + "://user:" + password + "@" + rest)
		if err == nil && strings.Contains(addressOf(uri), password) || err != nil && strings.Contains(err.Error(), password) {
			t.Errorf("the password shows: %v, %v", uri, err)
		}
	})
}
