// Command tpviz shows why work is waiting in a thread pool.
package main

import (
	"os"

	"github.com/tpviz/tpviz/internal/cli"
)

func main() { os.Exit(cli.Main()) }
