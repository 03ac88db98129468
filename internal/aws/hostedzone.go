package aws

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// HostedZone is a public zone of Route 53. Its name has no dot at the end.
type HostedZone struct{ id, name, comment string }

func (a *Account) route53() *route53.Client { return route53.NewFromConfig(a.Config) }

func (a *Account) listHostedZones(ctx context.Context) ([]HostedZone, error) {
	return All(ctx, route53.NewListHostedZonesPaginator(a.route53(), &route53.ListHostedZonesInput{}), func(page *route53.ListHostedZonesOutput) (zones []HostedZone) {
		for _, zone := range page.HostedZones {
			if config := zone.Config; config == nil || !config.PrivateZone {
				found := HostedZone{id: path.Base(*zone.Id), name: strings.TrimSuffix(*zone.Name, ".")}
				if config != nil {
					found.comment = sdk.ToString(config.Comment)
				}
				zones = append(zones, found)
			}
		}
		return zones
	})
}

// DNS is a cluster's own zone, with the record of its API and the delegation from the parent zone.
type DNS struct {
	*Cluster
	// Name is that of the live zone, if there is one.
	Name string

	all, own []HostedZone
}

// zoneMark is a zone's comment, since the call that creates one takes no tags.
func (d *DNS) zoneMark() string { return "Made by Davit for the cluster " + d.ID }

// ReadDNS finds the cluster's zone.
func (c *Cluster) ReadDNS(ctx context.Context) (*DNS, error) {
	d := &DNS{Cluster: c}
	return d, d.read(ctx, c.Since)
}

func (d *DNS) read(ctx context.Context, since time.Time) (err error) {
	d.all, err = d.lists.hostedZones.Get(ctx, since)
	d.own = slices.DeleteFunc(slices.Clone(d.all), func(zone HostedZone) bool { return zone.comment != d.zoneMark() })
	if len(d.own) > 0 {
		d.Name = d.own[0].name
	}
	return err
}

// parent returns the id of the nearest zone above a name, or "".
func (d *DNS) parent(name string) string {
	var nearest HostedZone
	for _, zone := range d.all {
		if strings.HasSuffix(name, "."+zone.name) && len(zone.name) > len(nearest.name) {
			nearest = zone
		}
	}
	return nearest.id
}

func (d *DNS) record(ctx context.Context, zone, name string, kind types.RRType) (*types.ResourceRecordSet, error) {
	out, err := d.route53().ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone, StartRecordName: &name, StartRecordType: kind, MaxItems: new(int32(1))})
	if err != nil {
		return nil, err
	}
	for _, set := range out.ResourceRecordSets {
		if strings.TrimSuffix(*set.Name, ".") == name && set.Type == kind {
			return &set, nil
		}
	}
	return nil, nil
}

func (d *DNS) change(ctx context.Context, zone string, action types.ChangeAction, set *types.ResourceRecordSet) error {
	return Only(d.route53().ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zone, ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{Action: action, ResourceRecordSet: set}}},
	}))
}

func servers(set *types.ResourceRecordSet) (names []string) {
	for _, record := range set.ResourceRecords {
		names = append(names, strings.TrimSuffix(*record.Value, "."))
	}
	return slices.Sorted(slices.Values(names))
}

// delegation is a zone's name servers, and those that its parent zone names for it.
type delegation struct {
	parent     string
	own, given *types.ResourceRecordSet
}

func (d *DNS) delegation(ctx context.Context, id, name string) (found delegation, err error) {
	if found.parent = d.parent(name); found.parent == "" {
		return found, nil
	}
	if found.own, err = d.record(ctx, id, name, types.RRTypeNs); err == nil {
		found.given, err = d.record(ctx, found.parent, name, types.RRTypeNs)
	}
	return found, err
}

func (f delegation) ours() bool {
	return f.own != nil && f.given != nil && slices.Equal(servers(f.own), servers(f.given))
}

var zoneKey = engine.Key{Kind: "HostedZone", Name: "cluster"}

// Add adds the zone of that name, in which api points at the balancer. With no name it is not wanted.
func (d *DNS) Add(ctx context.Context, name string, api *NLB) error {
	fields := func(name string, pointing, delegated bool) []engine.Field {
		return []engine.Field{engine.Text("dns.domain", name, engine.Fixed), engine.Bool("apiRecord", pointing, engine.InPlace), engine.Bool("delegated", delegated, engine.InPlace)}
	}
	reference := rand.Text()
	r := namedResource{
		key: zoneKey, needs: []engine.Key{BalancerKey}, wanted: name != "", want: fields(name, true, d.parent(name) != ""),
		create: func(ctx context.Context, tags map[string]string) (string, error) {
			_, err := d.route53().CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: &name, CallerReference: &reference, HostedZoneConfig: &types.HostedZoneConfig{Comment: new(d.zoneMark())}})
			id, err := made(ctx, err, "HostedZoneAlreadyExists", func(ctx context.Context) (Named, error) {
				if err := d.read(ctx, time.Now()); err != nil || len(d.own) == 0 {
					return Named{}, err
				}
				return Named{ID: d.own[0].id}, nil
			})
			if err != nil {
				return "", err
			}
			return id, d.tagger(id).Set(ctx, tags)
		},
		settle: func(ctx context.Context) error { return d.publish(ctx, name, api) },
		tagger: d.tagger, remove: d.remove,
	}
	if len(d.own) > 0 {
		r.live.ID = d.own[0].id
	}
	if name != "" && d.parent(name) == "" && r.live.ID == "" {
		d.Graph.Note("this account has no zone above %s, so api.%[1]s resolves only once you delegate it to the new zone's name servers", name)
	}
	if name != "" && r.live.ID != "" {
		record, err := d.record(ctx, r.live.ID, "api."+d.Name, types.RRTypeA)
		if err != nil {
			return err
		}
		found, err := d.delegation(ctx, r.live.ID, d.Name)
		if err != nil {
			return err
		}
		out, err := d.route53().ListTagsForResource(ctx, &route53.ListTagsForResourceInput{ResourceId: &r.live.ID, ResourceType: types.TagResourceTypeHostedzone})
		if err != nil {
			return err
		}
		r.live.Tags = TagsOf(out.ResourceTagSet.Tags, func(t types.Tag) (_, _ *string) { return t.Key, t.Value })
		r.have = fields(d.Name, record != nil && record.AliasTarget != nil && strings.EqualFold(strings.TrimSuffix(*record.AliasTarget.DNSName, "."), api.Host()), found.ours())
	}
	d.addNamed(r)
	return nil
}

func (d *DNS) publish(ctx context.Context, name string, api *NLB) error {
	id, balancer := d.Graph.ID(zoneKey), api.current.Load()
	if err := d.change(ctx, id, types.ChangeActionUpsert, &types.ResourceRecordSet{
		Name: new("api." + name), Type: types.RRTypeA, AliasTarget: &types.AliasTarget{DNSName: balancer.DNSName, HostedZoneId: balancer.CanonicalHostedZoneId},
	}); err != nil {
		return err
	}
	switch found, err := d.delegation(ctx, id, name); {
	case err != nil || found.parent == "" || found.ours():
		return err
	case found.given != nil:
		return fmt.Errorf("the parent zone delegates %s to other name servers; remove that NS record, or give the cluster another name", name)
	default:
		return d.change(ctx, found.parent, types.ChangeActionUpsert, &types.ResourceRecordSet{Name: &name, Type: types.RRTypeNs, TTL: new(int64(300)), ResourceRecords: found.own.ResourceRecords})
	}
}

// remove takes the delegation away first, since one that points at no zone would let a stranger claim the name.
// The records that the cluster's controllers made go with the zone.
func (d *DNS) remove(ctx context.Context, _ string) error {
	for _, zone := range d.own {
		if err := d.removeZone(ctx, zone); err != nil && !Is(err, "NoSuchHostedZone") {
			return err
		}
	}
	return nil
}

func (d *DNS) removeZone(ctx context.Context, zone HostedZone) error {
	found, err := d.delegation(ctx, zone.id, zone.name)
	if err == nil && found.ours() {
		err = d.drop(ctx, found.parent, found.given)
	}
	if err != nil {
		return err
	}
	sets, err := All(ctx, route53.NewListResourceRecordSetsPaginator(d.route53(), &route53.ListResourceRecordSetsInput{HostedZoneId: &zone.id}),
		func(page *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet {
			return page.ResourceRecordSets
		})
	for _, set := range sets {
		if builtIn := strings.TrimSuffix(*set.Name, ".") == zone.name && (set.Type == types.RRTypeNs || set.Type == types.RRTypeSoa); err == nil && !builtIn {
			err = d.drop(ctx, zone.id, &set)
		}
	}
	if err != nil {
		return err
	}
	return Only(d.route53().DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: &zone.id}))
}

// drop copes with a retry of a deletion whose reply was lost.
func (d *DNS) drop(ctx context.Context, zone string, set *types.ResourceRecordSet) error {
	err := d.change(ctx, zone, types.ChangeActionDelete, set)
	if Is(err, "InvalidChangeBatch") {
		if left, readErr := d.record(ctx, zone, strings.TrimSuffix(*set.Name, "."), set.Type); left == nil {
			return readErr
		}
	}
	return err
}

// tagger sends ten tags at a time, which is Route 53's limit.
func (d *DNS) tagger(id string) cloud.Tagger {
	send := func(ctx context.Context, add []types.Tag, remove []string) error {
		return Only(d.route53().ChangeTagsForResource(ctx, &route53.ChangeTagsForResourceInput{ResourceId: &id, ResourceType: types.TagResourceTypeHostedzone, AddTags: add, RemoveTagKeys: remove}))
	}
	return cloud.Tagger{
		Set: func(ctx context.Context, tags map[string]string) error {
			return byTens(tagsAs(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} }), func(part []types.Tag) error { return send(ctx, part, nil) })
		},
		Remove: func(ctx context.Context, keys []string) error {
			return byTens(keys, func(part []string) error { return send(ctx, nil, part) })
		},
	}
}

func byTens[T any](items []T, send func([]T) error) error {
	for part := range slices.Chunk(items, 10) {
		if err := send(part); err != nil {
			return err
		}
	}
	return nil
}
