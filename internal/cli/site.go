package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/live/site"
)

// sourceHelp explains the SOURCE of every command that has one.
const sourceHelp = `A SOURCE is one of:
  proxmox://HOST[:PORT]        with an API token in ` + site.ProxmoxTokenVariable + `
  qemu+ssh://HOST/system,...   libvirt URIs, with commas between
  FILE.xlsx                    an RVTools workbook, which can only be read
  FILE.yaml                    a site file, which names one of those and adds rules`

func addSiteFlags(cmd *cobra.Command) *site.Options {
	options, flags := new(site.Options), cmd.Flags()
	flags.StringVar(&options.File, "site", "", "add the rules and host settings of this site `file`")
	flags.StringVar(&options.Prometheus, "prometheus", "", "take history from the Prometheus at this `URL`")
	flags.StringVar(&options.CAFile, "ca-file", "", "trust Proxmox's certificate if the CA in this `file` signed it")
	flags.StringVar(&options.Fingerprint, "fingerprint", "", "trust Proxmox's certificate if it has this `SHA-256`")
	flags.BoolVar(&options.RestartContainers, "restart-containers", false, "let containers move, which stops and restarts them")
	return options
}

func openSite(cmd *cobra.Command, name string, options site.Options) (*site.Site, error) {
	if err := protect(cmd, nil, func() []string { return named.InFile(cmp.Or(options.File, name), nil) }); err != nil {
		return nil, err
	}
	s, err := site.Open(name, options)
	return s, withMixUp(err, cmp.Or(options.File, name), "site file")
}
