package proxmox

import (
	"context"
	"strings"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
)

// TokenVariable is the environment variable in which the command looks for the API token.
const TokenVariable = "TONNAGE_PROXMOX_TOKEN"

func init() {
	driver.Register(driver.Driver{
		Name: "proxmox", Schemes: []string{"proxmox", "https"},
		Form: "proxmox://HOST[:PORT]", Summary: "Proxmox VE, with an API token in " + TokenVariable,
		Can:           []driver.Capability{driver.Migrate, driver.Power, driver.History},
		TokenVariable: TokenVariable, Exporter: "proxmox", Open: openSource,
	})
}

func openSource(_ context.Context, o driver.Options) (driver.Source, string, error) {
	if o.Token == "" {
		return nil, "", fault.Inputf("Proxmox needs an API token, USER@REALM!NAME=SECRET: put it in %s, or in a file that the site file's proxmox.token_file names", TokenVariable)
	}
	c, err := New(Config{URL: o.Address, Token: o.Token, CAFile: o.CAFile, Fingerprint: o.Fingerprint, RestartContainers: o.RestartContainers, Moves: o.Moves})
	if err != nil {
		return nil, "", err
	}
	return c, strings.TrimSuffix(strings.ToLower(c.address), ":"+defaultPort), nil
}
