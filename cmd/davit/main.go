// Davit makes Kubernetes clusters from files.
package main

import (
	"os"

	"davit.dev/davit/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
