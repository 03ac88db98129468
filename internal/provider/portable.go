package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/terraform"
)

// Export is the module that a cluster is written to.
type Export struct {
	*terraform.Module
	Config v1alpha1.ProviderConfigSpec
	// Charts says that the module installs something in the cluster, which the mark has to record.
	Charts bool
}

// Imported is a live cluster as a file.
type Imported struct {
	Cluster *v1alpha1.Cluster
	// Alone names the settings and the nodes that the file does not describe, and that Davit leaves as they are.
	Alone []string
	// Managers names what else claims the cluster, such as a CloudFormation stack.
	Managers []string
}

// NewImported starts with nothing but the cluster's identity.
func NewImported(provider, region, name string) *Imported {
	cluster := &v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Provider: provider, Region: region}}
	cluster.Name = name
	return &Imported{Cluster: cluster}
}

// TheOne picks the cluster to import from those of its name. where says where one is, and whether that is asked for.
func TheOne[T any](name, account string, namesakes []*T, where func(*T) (place string, asked bool)) (*T, error) {
	var found []*T
	var places []string
	for _, live := range namesakes {
		place, asked := where(live)
		if places = append(places, place); asked {
			found = append(found, live)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(places) == 0:
		return nil, fmt.Errorf("%s has no cluster named %s; check the name and the credentials", account, name)
	}
	return nil, fmt.Errorf("%s has a cluster named %s in %s; say which, with --region or by that name", account, name, strings.Join(places, " and in "))
}

// Runs records a version that the control plane or a pool has. The file gets the lowest minor, since it upgrades all below that.
func (i *Imported) Runs(version string) {
	live, err := v1alpha1.ParseKubeVersion(version)
	if floor, unset := v1alpha1.ParseKubeVersion(i.Cluster.Spec.Version); err == nil && (unset != nil || live.Minor < floor.Minor) {
		i.Cluster.Spec.Version = live.MinorString()
	}
}

// CheckUnmarked refuses to import a cluster that has a mark. Its file has more than the cloud tells.
func CheckUnmarked(tags map[string]string) error {
	if tags[mark.TagID] == "" {
		return nil
	}
	return fmt.Errorf("the cluster is already Davit's, and belongs to owner %s; use its file, or see it with davit status", tags[mark.TagOwner])
}

// ManagedBy adds to Managers, once, if the condition holds.
func (i *Imported) ManagedBy(condition bool, format string, args ...any) {
	if manager := fmt.Sprintf(format, args...); condition && !slices.Contains(i.Managers, manager) {
		i.Managers = append(i.Managers, manager)
	}
}

// ManagedByCrossplane looks for the tags that Crossplane's providers set.
func (i *Imported) ManagedByCrossplane(tags map[string]string) {
	i.ManagedBy(tags["crossplane-name"] != "", "Crossplane's %s %s", tags["crossplane-kind"], tags["crossplane-name"])
}

// LeaveTags names the keys of an object's tags, if it has any.
func (i *Imported) LeaveTags(of string, tags map[string]string) {
	i.Leave(len(tags) > 0, "the tags of %s: %s", of, strings.Join(slices.Sorted(maps.Keys(tags)), ", "))
}

// Leave adds to Alone if the condition holds.
func (i *Imported) Leave(condition bool, format string, args ...any) {
	if condition {
		i.Alone = append(i.Alone, fmt.Sprintf(format, args...))
	}
}

// Unportable is embedded by a Provider whose clusters can be neither exported nor imported.
type Unportable struct{}

// Sketch refuses.
func (Unportable) Sketch(context.Context, Request, Export) (*Observation, error) {
	return nil, ErrNoExport
}

// Import refuses.
func (Unportable) Import(context.Context, Scope, string) (*Imported, error) {
	return nil, errors.New("only clusters on eks, aks and gke can be imported; start a file with davit init instead")
}

// ErrNoExport refuses the export of a cluster that has no Terraform form.
var ErrNoExport = errors.New("only clusters on eks, aks and gke have a Terraform form; leave this one out with --cluster")
