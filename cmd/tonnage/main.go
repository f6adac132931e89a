// Command tonnage decides where and when a fleet's VMs and jobs run.
package main

import (
	"os"

	"github.com/tonnage/tonnage/internal/cli"
)

func main() { os.Exit(cli.Main()) }
