// Package aws simulates one AWS account. It serves EKS itself and passes the other services
// to moto, enforcing the rules that moto is lax about.
package aws

import (
	"context"
	"os"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"davit.dev/davit/test/sim/aws/eks"
	"davit.dev/davit/test/sim/aws/moto"
	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// DefaultRegion is the region of clients that name none.
const DefaultRegion = "us-east-1"

// Cloud is the account. It is an http.Handler for every service.
type Cloud struct {
	control  *core.Control
	timeline *core.Timeline
	moto     *moto.Server
	eks      *eks.Service
	// keys maps an access key id to its credential. AssumeRole adds to it, and counts as a read.
	keys sync.Map

	// The rest is guarded by the timeline.
	regions map[string]bool
	ec2     ec2State
	fleet   fleet
	// written has the services that clients have written to.
	written map[string]bool
}

// Start runs moto and returns an empty account.
func Start(ctx context.Context, control *core.Control) (*Cloud, error) {
	server, err := moto.Start(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cloud{control: control, timeline: core.NewTimeline(control), moto: server}
	c.eks = eks.New(control, c.timeline, backend{c})
	c.forget()
	// moto loads a service on its first call, which takes seconds that no client should be charged.
	for _, q := range []wire.Query{
		wire.NewQuery("ec2", DefaultRegion, "DescribeSubnets"),
		wire.NewQuery("iam", DefaultRegion, "ListRoles"),
		wire.NewQuery("elasticloadbalancing", DefaultRegion, "DescribeLoadBalancers"),
		wire.NewQuery("elasticloadbalancingv2", DefaultRegion, "DescribeLoadBalancers"),
	} {
		if _, err := server.Query(q); err != nil {
			server.Close()
			return nil, err
		}
	}
	return c, nil
}

// forget drops all state but moto's.
func (c *Cloud) forget() {
	c.timeline.Cancel()
	c.eks.Reset()
	c.keys.Clear()
	c.regions = map[string]bool{}
	c.ec2, c.written = newEC2State(), map[string]bool{}
	if c.fleet.host != nil {
		c.fleet.host.Close()
	}
	c.fleet = newFleet()
}

// Reset empties the account.
func (c *Cloud) Reset() (err error) {
	c.timeline.Write(func() {
		c.forget()
		err = c.moto.Reset()
	})
	return err
}

// Close ends moto and every cluster's programs.
func (c *Cloud) Close() {
	c.timeline.Write(c.forget)
	c.eks.Wait()
	c.moto.Close()
}

// EKS returns the service, for changes that AWS or an autoscaler would make.
func (c *Cloud) EKS() *eks.Service { return c.eks }

// Env returns the variables that point a client at the account served on url, as its admin.
func Env(url string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + url,
		"AWS_ACCESS_KEY_ID=" + adminKey,
		"AWS_SECRET_ACCESS_KEY=" + adminSecret,
		"AWS_REGION=" + DefaultRegion,
		"AWS_DEFAULT_REGION=" + DefaultRegion,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Config returns the SDK configuration of an ordinary client that is the admin.
func Config(url, region string) sdk.Config { return config(url, region, adminKey) }

// Door returns an SDK configuration whose calls act as the admin, but are not logged and meet
// no hook, fault or page size.
func Door(url, region string) sdk.Config { return config(url, region, doorKey) }

func config(url, region, key string) sdk.Config {
	return sdk.Config{
		Region:       region,
		BaseEndpoint: sdk.String(url),
		Credentials:  credentials.NewStaticCredentialsProvider(key, adminSecret, ""),
	}
}

// backend is the account as EKS sees it.
type backend struct{ *Cloud }

func (b backend) Query(q wire.Query) (*wire.Node, error) { return b.query(q) }

func (b backend) PrincipalID(arn string) (string, error) {
	if arn == wire.Admin.Principal {
		return wire.Admin.PrincipalID, nil
	}
	principal, err := b.principal(arn)
	if b.control.Lagging(core.Unusable, arn) {
		return "", err
	}
	return principalID(principal), err
}

func (b backend) Trusts(roleARN, service string) (bool, error) {
	trust, err := b.trustPolicy(roleARN)
	return trust.trustsService(service) && !b.control.Lagging(core.Unusable, roleARN), err
}

func (b backend) VerifyToken(token, cluster string) (wire.Caller, error) {
	return b.verifyToken(token, cluster)
}
