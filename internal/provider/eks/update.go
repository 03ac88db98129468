package eks

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/engine"
)

const inUse = "ResourceInUseException"

// update is the task that starts one asynchronous update and follows it to its end. of names the node group
// or add-on, if any. start returns nil when there is nothing to do. Its token is random, since a derived one
// would swallow the second of two equal changes.
func (c *cluster) update(what string, of eks.DescribeUpdateInput, start func(ctx context.Context, token *string) (*types.Update, error)) engine.Task {
	token := rand.Text()
	var running *types.Update
	return func(ctx context.Context) error {
		if running == nil {
			started, err := start(ctx, &token)
			// An update that a killed apply left running has made the change already.
			if aws.Says(err, "already at the desired", "no changes needed") {
				return nil
			}
			if err != nil || started == nil {
				return err
			}
			running = started
		}
		if running.Status == types.UpdateStatusInProgress {
			of.Name, of.UpdateId = &c.name, running.Id
			out, err := c.api.DescribeUpdate(ctx, &of)
			if err != nil {
				return err
			}
			running = out.Update
		}
		switch running.Status {
		case types.UpdateStatusSuccessful:
			return nil
		case types.UpdateStatusInProgress:
			return engine.Wait("%s", what)
		}
		var causes []string
		for _, cause := range running.Errors {
			causes = append(causes, fmt.Sprintf("%s (%s)", sdk.ToString(cause.ErrorMessage), cause.ErrorCode))
		}
		return fmt.Errorf("%s ended as %s: %s; remove the cause and apply again", what, running.Status, strings.Join(causes, "; "))
	}
}

// remove is the tasks that delete an object and wait until it is gone.
func remove(what string, status func(context.Context) (string, error), send engine.Task) []engine.Task {
	return []engine.Task{func(ctx context.Context) error {
		err := send(ctx)
		if aws.Is(err, inUse, "InvalidRequestException") {
			// What is refused may be the repeat of a delete that went through.
			if now, readErr := status(ctx); aws.NotFound(readErr) || now == "DELETING" {
				return nil
			}
		}
		return aws.Gone(what, err)
	}, func(ctx context.Context) error {
		now, err := status(ctx)
		switch {
		case err != nil:
			return aws.Gone(now, err)
		case now == "DELETE_FAILED":
			return fmt.Errorf("EKS could not delete %s; its health issues say why, so remove the cause and run again", what)
		}
		return engine.Wait("%s to be deleted", what)
	}}
}

// claim settles a create that was refused because the name is taken. It is done if the holder is this cluster's
// own, which an earlier try made, and waits if that is on its way out.
func (c *cluster) claim(what string, tags map[string]string, status string) error {
	switch {
	case status == "DELETING":
		return engine.Wait("the previous %s to be deleted", what)
	case !c.Owns(tags):
		return fmt.Errorf("%s exists and Davit did not make it; choose another name, or take it over with --adopt", what)
	}
	return nil
}

func phase(status string) engine.Phase {
	switch status {
	case "CREATING", "PENDING":
		return engine.Creating
	case "DELETING":
		return engine.Deleting
	}
	return engine.Ready
}
