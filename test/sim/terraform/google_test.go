//go:build slow

package terraform

import (
	"path/filepath"
	"testing"

	"davit.dev/davit/test/harness"
)

func TestTerraformCreatesReplansAndDestroysAGKECluster(t *testing.T) {
	cycle(t, filepath.Join(harness.Root(), "bench", "testdata", "gke"), []string{"TF_VAR_clusters=1"},
		"google:clusters", "google:nodePools", "google:subnetworks", "google:routers", "google:serviceAccounts", "google:bindings")
}
