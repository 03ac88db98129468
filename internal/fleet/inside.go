package fleet

import (
	"cmp"
	"context"
	"io"

	"davit.dev/davit/internal/incluster"
	"davit.dev/davit/internal/provider"
)

// inside adds what lives in the cluster to an observation.
func (f *Fleet) inside(ctx context.Context, in Input, options Options, observation *provider.Observation) error {
	return incluster.Add(ctx, incluster.Request{
		Cluster: in.Cluster, Goal: options.Goal, Secrets: in.Secrets, Folder: in.Folder,
		Progress: cmp.Or(options.Progress, io.Discard), Clock: f.clock,
	}, observation)
}
