package sim_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"davit.dev/davit/test/sim"
)

func TestCallsAreServedAsJSONAndSkipTheDoor(t *testing.T) {
	c := fresh(t)
	newClient(t, simulator.AWSDoor(region)).network()
	c.role("node", "ec2")
	must(c.eks.ListClusters(ctx, &eks.ListClustersInput{}))
	response, err := http.Get(simulator.URL() + "/calls")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	c.equal("calls", strings.TrimSpace(string(must(io.ReadAll(response.Body)))),
		`[{"service":"iam","operation":"CreateRole","write":true},{"service":"eks","operation":"ListClusters","write":false}]`)
	simulator.ResetCalls()
	c.equal("after ResetCalls", len(simulator.Calls()), 0)
}

func TestOtherServicesReachMoto(t *testing.T) {
	c := fresh(t)
	request := must(http.NewRequest(http.MethodPost, simulator.URL(), strings.NewReader("{}")))
	request.Header.Set("X-Amz-Target", "TrentService.CreateKey")
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+must(c.config.Credentials.Retrieve(ctx)).AccessKeyID+"/20260101/eu-west-1/kms/aws4_request, Signature=0")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body := string(must(io.ReadAll(response.Body))); !strings.Contains(body, "arn:aws:kms:eu-west-1:"+sim.AWSAccount) {
		t.Errorf("got %s, want a key", body)
	}
	c.equal("action", simulator.Calls()[0].Action, "kms:CreateKey")
}

func TestAfterWriteSeesEachEffectBeforeTheClient(t *testing.T) {
	c := fresh(t)
	seen := make(chan string, 10)
	simulator.AfterWrite(func(call sim.Call) { seen <- fmt.Sprint(call.Operation, inventoryKinds()) })
	must(c.ec2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{}))
	c.refused(failure(c.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: new("vpc-1")})), "InvalidVpcID.NotFound")
	c.role("node", "ec2")
	if len(seen) != 1 {
		t.Fatalf("the hook ran %d times, want once", len(seen))
	}
	c.equal("hook", <-seen, "CreateRole[iam:role]")
}

func TestInterceptFailsCallsInEachProtocolsWords(t *testing.T) {
	c := fresh(t)
	for failed, want := range map[sim.Failure]string{
		sim.Denied:      "[UnauthorizedOperation AccessDenied AccessDeniedException]",
		sim.Throttled:   "[RequestLimitExceeded Throttling ThrottlingException]",
		sim.ServerError: "[InternalError ServiceUnavailable ServerException]",
	} {
		simulator.Intercept(func(sim.Call) sim.Failure { return failed })
		var codes []string
		for _, err := range []error{failure(c.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})),
			failure(c.iam.ListRoles(ctx, &iam.ListRolesInput{})), failure(c.eks.ListClusters(ctx, &eks.ListClustersInput{}))} {
			codes = append(codes, code(err))
			c.equal("the SDK would retry "+code(err), retry.NewStandard().IsErrorRetryable(err), failed != sim.Denied)
		}
		c.equal("codes", codes, want)
	}
	c.equal("made by refused calls", inventoryKinds(), "[]")

	simulator.Intercept(func(sim.Call) sim.Failure { return sim.LostReply })
	if _, err := c.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")}); err == nil || code(err) != "" {
		t.Errorf("got %v, want a broken connection", err)
	}
	c.equal("made by a call whose reply was lost", inventoryKinds(), "[ec2:vpc]")
}

func TestFaultsFollowTheSeedAndSpareRetries(t *testing.T) {
	s := withCluster(t)
	arn := s.cluster().Arn
	series := func(seed int64) []string {
		simulator.SetOptions(sim.Options{FaultSeed: seed})
		var faults []string
		for i := range 400 {
			input := &eks.TagResourceInput{ResourceArn: arn, Tags: map[string]string{"round": fmt.Sprint(i)}}
			if _, err := s.eks.TagResource(ctx, input); err != nil {
				faults = append(faults, fmt.Sprint(i, ":", code(err)))
				must(s.eks.TagResource(ctx, input))
			}
		}
		return faults
	}
	first := series(1)
	s.equal("the same seed", series(1), first)
	if slices.Equal(series(2), first) {
		t.Error("another seed gave the same faults")
	}
	for _, kind := range []string{":ThrottlingException", ":ServerException", ":"} {
		if !slices.ContainsFunc(first, func(fault string) bool { return strings.HasSuffix(fault, kind) }) {
			t.Errorf("no fault %q among %v", kind, first)
		}
	}
	if len(first) > 60 {
		t.Errorf("%d of 400 writes failed", len(first))
	}
}

// insist repeats a call that met a fault, and returns the first answer that is the cloud's own.
func insist[T any](call func() (T, error)) (T, error) {
	for {
		value, err := call()
		if err == nil || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) != aws.TrueTernary {
			return value, err
		}
	}
}

func TestNewObjectsAreSometimesLate(t *testing.T) {
	s := newSite(t)
	simulator.SetOptions(sim.Options{FaultSeed: 1})
	s.eventually("a new gateway is missed and then found", func() bool {
		id := must(insist(func() (*ec2.CreateInternetGatewayOutput, error) {
			return s.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})
		})).InternetGateway.InternetGatewayId
		describe := func() error {
			return failure(s.ec2.DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{InternetGatewayIds: []string{*id}}))
		}
		late := code(describe()) == "InvalidInternetGatewayID.NotFound"
		s.eventually("it is found", func() bool { return describe() == nil })
		return late
	})

	round := 0
	s.eventually("a new role is refused and then accepted", func() bool {
		round++
		input := s.clusterInput()
		input.Name, input.ClientRequestToken = new(fmt.Sprint("round", round)), new(fmt.Sprint("token", round))
		role, err := s.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: input.Name, AssumeRolePolicyDocument: trust("Service", "eks.amazonaws.com")})
		if err != nil {
			return false
		}
		input.RoleArn = role.Role.Arn
		late := strings.Contains(fmt.Sprint(failure(s.eks.CreateCluster(ctx, input))), "could not be assumed")
		s.eventually("it is accepted", func() bool { return failure(s.eks.CreateCluster(ctx, input)) == nil })
		return late
	})
}

func TestResetEmptiesTheCloud(t *testing.T) {
	for name, extra := range map[string]func(site){
		"by undoing each write": func(site) {},
		"after a write with no inverse": func(s site) {
			must(s.ec2.CreateKeyPair(ctx, &ec2.CreateKeyPairInput{KeyName: new("key")}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := withCluster(t)
			s.gateway(s.network)
			must(s.ec2.CreateNatGateway(ctx, s.natInput(s.network)))
			must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
			user, _ := s.user("ada", "*")
			newClient(t, simulator.AWSDoor("eu-west-1")).template("abroad", imdsV2)
			extra(s)
			for _, want := range []sim.Resource{{Kind: "eks:nodegroup", Region: region, ID: "prod/general", Name: "general"}, {Kind: "iam:user-policy", ID: "ada/ada", Name: "ada"}} {
				s.equal("inventory has "+want.String(), slices.Contains(must(simulator.Inventory()), want), true)
			}

			c := fresh(t)
			c.template("probe", imdsV2)
			newClient(t, simulator.AWSDoor("eu-west-1")).template("abroad", imdsV2)
			c.equal("inventory", inventoryKinds(), "[ec2:launch-template ec2:launch-template]")
			c.equal("NAT gateways", len(must(c.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{})).NatGateways), 0)
			c.refused(failure(user.iam.ListRoles(ctx, &iam.ListRolesInput{})), "InvalidClientTokenId")
		})
	}
}

// BenchmarkReset resets an account that has a network, a cluster and a node group.
func BenchmarkReset(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		c := newClient(nil, simulator.AWSConfig(region))
		s := site{c, c.network(), c.role("cluster", "eks"), c.role("node", "ec2")}
		s.gateway(s.network)
		must(s.ec2.CreateNatGateway(ctx, s.natInput(s.network)))
		must(s.eks.CreateCluster(ctx, s.clusterInput()))
		must(s.eks.CreateNodegroup(ctx, s.groupInput("general")))
		b.StartTimer()
		if err := simulator.Reset(); err != nil {
			b.Fatal(err)
		}
	}
}
