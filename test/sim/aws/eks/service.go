// Package eks is a simulated Amazon EKS, written from its API model, recordings of the real
// service and its user guide. Its state is the SDK's own types, which the model generates.
package eks

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

// Backend is the rest of the account. EKS calls it with the timeline held.
type Backend interface {
	// Query calls EC2 or IAM.
	Query(wire.Query) (*wire.Node, error)
	// PrincipalID returns the unique id of a user or role, or "" if EKS cannot see one with that ARN.
	PrincipalID(arn string) (string, error)
	// Trusts reports whether a service can assume the role now.
	Trusts(roleARN, service string) (bool, error)
	// VerifyToken returns who signed a bearer token for the cluster.
	VerifyToken(token, cluster string) (wire.Caller, error)
}

// Service is EKS in every region. Its state is guarded by the timeline; a method needs the
// caller to hold it unless it says otherwise.
type Service struct {
	control  *core.Control
	timeline *core.Timeline
	backend  Backend
	clusters map[clusterKey]*cluster
	replays  map[string]replay
	closing  sync.WaitGroup
}

type clusterKey struct{ region, name string }

// New returns a service with no clusters.
func New(control *core.Control, timeline *core.Timeline, backend Backend) *Service {
	return &Service{control: control, timeline: timeline, backend: backend, clusters: map[clusterKey]*cluster{}, replays: map[string]replay{}}
}

// Reset forgets every cluster and starts to stop its programs.
func (s *Service) Reset() {
	for _, c := range s.clusters {
		s.drop(c)
	}
	clear(s.replays)
}

// drop closes the endpoint in the background, as its requests may be waiting for the timeline.
func (s *Service) drop(c *cluster) {
	delete(s.clusters, clusterKey{c.region, *c.Name})
	s.closing.Go(c.endpoint.Close)
}

// Wait, called without the timeline, returns when the programs of every deleted cluster have ended.
func (s *Service) Wait() { s.closing.Wait() }

// Uses reports whether a cluster or node group has interfaces in the subnet or security group.
func (s *Service) Uses(id string) bool {
	for _, c := range s.clusters {
		vpc := c.ResourcesVpcConfig
		if slices.Contains(vpc.SubnetIds, id) || slices.Contains(vpc.SecurityGroupIds, id) || aws.ToString(vpc.ClusterSecurityGroupId) == id {
			return true
		}
		for _, g := range c.groups {
			if slices.Contains(g.Subnets, id) || slices.Contains(g.template.securityGroups, id) {
				return true
			}
		}
	}
	return false
}

// Inventory lists the clusters and all that is in them.
func (s *Service) Inventory() []core.Resource {
	var found []core.Resource
	for _, c := range s.clusters {
		found = append(found, core.Resource{Kind: "eks:cluster", Region: c.region, ID: *c.Name, Name: *c.Name})
		add := func(kind string, names ...string) {
			for _, name := range names {
				found = append(found, core.Resource{Kind: "eks:" + kind, Region: c.region, ID: *c.Name + "/" + name, Name: name})
			}
		}
		add("nodegroup", names(c.groups)...)
		add("addon", names(c.addons)...)
		add("access-entry", names(c.entries)...)
		for principal, entry := range c.entries {
			for policy := range entry.policies {
				add("access-policy-association", principal+"/"+policy)
			}
		}
		for _, association := range c.associations {
			add("pod-identity-association", *association.Namespace+"/"+*association.ServiceAccount)
		}
		if c.identityProvider != nil {
			add("identity-provider-config", *c.identityProvider.IdentityProviderConfigName)
		}
	}
	return found
}

// call is the service as one request sees it.
type call struct {
	*Service
	region    string
	operation string
	caller    wire.Caller
}

// later runs finish when the call's operation has taken its time.
func (c call) later(finish func()) { c.timeline.After(wire.Durations[c.operation], finish) }

// created lets a fault hide a new object from reads for a moment.
func (c call) created(arn *string) {
	if !c.caller.Direct {
		c.control.Created(core.Unseen, c.operation, *arn)
	}
}

func (c call) unseen(arn *string) bool {
	return !c.caller.Direct && !wire.IsWrite(c.operation) && c.control.Lagging(core.Unseen, *arn)
}

func (c call) arn(format string, args ...any) *string {
	return new("arn:aws:eks:" + c.region + ":" + wire.Account + ":" + fmt.Sprintf(format, args...))
}

// checkRole gives the answer that EKS has both for a role too new to be seen and for a wrong trust policy.
func (c call) checkRole(arn *string, service string) error {
	trusted, err := c.backend.Trusts(aws.ToString(arn), service)
	if err == nil && !trusted {
		return invalid("Role with arn: %s, could not be assumed because it does not exist or the trusted entity is not correct", aws.ToString(arn))
	}
	return err
}

func (c call) ec2(action string, pairs ...string) (*wire.Node, error) {
	return c.backend.Query(wire.NewQuery("ec2", c.region, action, pairs...))
}

// lookUp returns the EC2 objects with these ids, and words a missing one as EKS does.
func (c call) lookUp(action, param, list string, ids []string) ([]*wire.Node, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	q := wire.NewQuery("ec2", c.region, action)
	q.SetList(param, ids)
	root, err := c.backend.Query(q)
	if wire.Code(err) != "" {
		return nil, invalid("%v", err)
	}
	return root.Items(list), err
}

// page returns one page of a list. EKS gives 100 items at most.
func page[T any](c call, items []T, key func(T) string, token *string, maxResults *int32) ([]T, *string, error) {
	const most = 100
	if maxResults != nil && (*maxResults < 1 || *maxResults > most) {
		return nil, nil, invalid("maxResults must be between 1 and %d", most)
	}
	limit := core.Tightest(most, int(aws.ToInt32(maxResults)))
	if !c.caller.Direct {
		limit = core.Tightest(limit, c.control.Options().PageSize)
	}
	items, next, err := core.Page(items, key, aws.ToString(token), limit)
	if err != nil {
		return nil, nil, invalid("The nextToken is not valid")
	}
	return orEmpty(items), optional(next), nil
}

// pageNames pages the names of the objects that reads can see.
func pageNames[T any](c call, objects map[string]T, arn func(T) *string, token *string, maxResults *int32) ([]string, *string, error) {
	seen := slices.DeleteFunc(names(objects), func(name string) bool { return c.unseen(arn(objects[name])) })
	return page(c, seen, itself, token, maxResults)
}

func itself(name string) string { return name }

func names[T any](objects map[string]T) []string { return slices.Sorted(maps.Keys(objects)) }

func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func now() *time.Time { return new(time.Now()) }

func uuid() string {
	h := core.RandomHex(32)
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

// checkEnum accepts an unset value, or one that the model lists.
func checkEnum[T interface {
	~string
	Values() []T
}](field string, value T) error {
	if value != "" && !slices.Contains(value.Values(), value) {
		return invalid("%s %s is not valid. Valid values are %v", field, value, value.Values())
	}
	return nil
}

func invalid(format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, "InvalidParameterException", format, args...)
}

func invalidRequest(format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, "InvalidRequestException", format, args...)
}

func notFound(format string, args ...any) error {
	return wire.Errorf(http.StatusNotFound, "ResourceNotFoundException", format, args...)
}

func inUse(format string, args ...any) error {
	return wire.Errorf(http.StatusConflict, "ResourceInUseException", format, args...)
}
