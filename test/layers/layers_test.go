// Package layers keeps each package to the imports that its place in the design allows.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/test/harness"
)

const module = "davit.dev/davit/"

var cloudSDKs = []string{"github.com/aws/", "github.com/Azure/azure-sdk-for-go/", "google.golang.org/api/", "cloud.google.com/", "github.com/TritonDataCenter/"}

func providerOf(pkg string) string {
	rest, is := strings.CutPrefix(pkg, module+"internal/provider/")
	if !is {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func TestImportsFollowTheLayers(t *testing.T) {
	list := exec.Command("go", "list", "-buildvcs=false", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./api/...", "./internal/...", "./cmd/davit")
	list.Dir = harness.Root()
	output, err := list.Output()
	if err != nil || !strings.Contains(string(output), module+"internal/engine ") {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		names := strings.Fields(line)
		pkg := names[0]
		neutral := slices.ContainsFunc([]string{"api/", "internal/engine", "internal/fleet", "internal/incluster", "internal/load"},
			func(prefix string) bool { return strings.HasPrefix(pkg, module+prefix) })
		for _, dep := range names[1:] {
			switch {
			case neutral && slices.ContainsFunc(cloudSDKs, func(sdk string) bool { return strings.HasPrefix(dep, sdk) }):
				t.Errorf("%s depends on the cloud SDK %s", pkg, dep)
			case providerOf(pkg) != "" && providerOf(dep) != "" && providerOf(dep) != providerOf(pkg):
				t.Errorf("provider %s depends on provider %s", providerOf(pkg), providerOf(dep))
			case strings.HasPrefix(dep, module+"test/"):
				t.Errorf("%s depends on %s, and the product has no test mode", pkg, dep)
			}
		}
	}
}
