package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmengine "helm.sh/helm/v4/pkg/engine"

	"davit.dev/davit/deploy"
	"davit.dev/davit/internal/incluster/source"
)

// Install holds the chart's values that davit operator manifests can set.
type Install struct {
	Namespace string   `json:"-"`
	Image     string   `json:"image,omitempty"`
	Serve     []string `json:"serve,omitempty"`
	Shards    []string `json:"shards,omitempty"`
	Args      []string `json:"args,omitempty"`
}

// namespaceManifest is no part of the chart, since Helm keeps its release in the namespace and so cannot own it.
const namespaceManifest = `apiVersion: v1
kind: Namespace
metadata:
  name: %q
  labels:
    pod-security.kubernetes.io/enforce: restricted
`

// Manifests renders the Helm chart, after its namespace, in the order in which kubectl can apply it.
func Manifests(ctx context.Context, install Install) (string, error) {
	files, err := fs.Sub(deploy.Chart, "chart")
	if err != nil {
		return "", err
	}
	folder, err := source.ReadFolder(files, "")
	if err != nil {
		return "", err
	}
	chart, err := folder.Chart()
	if err != nil {
		return "", err
	}
	var given map[string]any
	data, err := json.Marshal(install)
	if err == nil {
		err = json.Unmarshal(data, &given)
	}
	if err != nil {
		return "", err
	}
	values, err := chartutil.ToRenderValues(chart, given, common.ReleaseOptions{Name: chart.Name(), Namespace: install.Namespace}, nil)
	if err != nil {
		return "", err
	}
	rendered, err := helmengine.Engine{}.RenderWithContext(ctx, chart, values)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf(namespaceManifest, install.Namespace)
	for _, name := range []string{"crds", "rbac", "deployment"} {
		text += "---\n" + strings.Trim(rendered[chart.Name()+"/templates/"+name+".yaml"], "-\n") + "\n"
	}
	return text, nil
}
