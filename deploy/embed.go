// Package deploy holds the operator's Helm chart. `davit operator manifests` renders the same chart,
// and the JSON Schema and the field reference are derived from its CRDs.
package deploy

import "embed"

// Chart has the chart under "chart". Each folder of chart/apis holds the generated CRDs of one format.
//
//go:embed all:chart
var Chart embed.FS
