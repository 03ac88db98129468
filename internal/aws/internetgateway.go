package aws

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

var gatewayKey = engine.Key{Kind: "InternetGateway", Name: "internet"}

type internetGateway struct {
	// network is a reference, and vpc the id behind it.
	network, vpc string
	tags         cloud.Tags
}

func (g internetGateway) Fields() []engine.Field {
	return g.tags.With(engine.Text("network", g.network, engine.InPlace))
}

func attachedTo(gateway types.InternetGateway) string {
	for _, attachment := range gateway.Attachments {
		if attachment.State != types.AttachmentStatusDetached && attachment.State != types.AttachmentStatusDetaching {
			return sdk.ToString(attachment.VpcId)
		}
	}
	return ""
}

func (n *Network) addInternetGateway() {
	want := internetGateway{network: n.Key().String(), tags: n.WantTags()}
	attach := func(ctx context.Context) error {
		_, err := n.EC2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: new(n.Graph.ID(gatewayKey)), VpcId: new(n.VPC())})
		if Is(err, "Resource.AlreadyAssociated") {
			return nil
		}
		return err
	}
	detach := func(live engine.Live[internetGateway]) engine.Task {
		return func(ctx context.Context) error {
			if live.Value.vpc == "" {
				return nil
			}
			err := Gone(n.EC2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &live.ID, VpcId: &live.Value.vpc}))
			if Is(err, "Gateway.NotAttached") {
				return nil
			}
			return err
		}
	}
	engine.Add(n.Graph, engine.Resource[internetGateway]{
		Key: gatewayKey, Needs: []engine.Key{n.Key()}, Want: wantIf(n.wanted, want),
		Live: candidates(n, gatewayKey, n.gateways, func(f Found[types.InternetGateway]) (candidate[internetGateway], bool) {
			vpc := attachedTo(f.Item)
			value := internetGateway{n.Graph.Ref(vpc), vpc, want.tags.Live(f.Tags)}
			return candidate[internetGateway]{engine.Live[internetGateway]{ID: *f.Item.InternetGatewayId, Value: value}, vpc != ""}, true
		}),
		Create: func() []engine.Task {
			id := func(g types.InternetGateway) *string { return g.InternetGatewayId }
			return Guard(createOnce(n.Cluster, gatewayKey, &n.lists.gateways, id, func(ctx context.Context) (*string, error) {
				out, err := n.EC2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{
					TagSpecifications: n.tagSpec(types.ResourceTypeInternetGateway, gatewayKey, want.tags),
				}, once)
				if err != nil {
					return nil, err
				}
				return out.InternetGateway.InternetGatewayId, nil
			}), attach)
		},
		Update: func(live engine.Live[internetGateway], diff engine.Diff) []engine.Task {
			tasks := []engine.Task{n.EC2Tagger(live.ID).Retag(live.Value.tags, want.tags)}
			if diff.Has("network") {
				tasks = append(tasks, detach(live), attach)
			}
			return Guard(tasks...)
		},
		Delete: func(live engine.Live[internetGateway]) []engine.Task {
			return Guard(detach(live), func(ctx context.Context) error {
				return Gone(n.EC2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &live.ID}))
			})
		},
	})
}
