package fleet

import (
	"context"
	"errors"

	"davit.dev/davit/internal/provider"
)

// inside adds what lives in the cluster to an observation.
func (f *Fleet) inside(_ context.Context, in Input, options Options, _ *provider.Observation) error {
	if spec := in.Cluster.Spec; options.Goal == provider.Apply && (len(spec.Charts) > 0 || spec.GitOps != nil || spec.Monitoring != nil) {
		return errors.New("this build cannot install charts; remove charts, gitops and monitoring")
	}
	return nil
}
