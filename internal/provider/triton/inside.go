package triton

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider/triton/cloudapi"
)

// envCluster tells a controller its cluster, as REGION/OWNER/NAME.
const envCluster = "DAVIT_CLUSTER"

// Inside is a cluster's machines as a controller in that cluster sees them.
type Inside struct {
	kubeadm.Machines
	own *machines
}

// FromInside connects with the variables that a controller's chart sets.
func FromInside() (Inside, error) {
	parts := strings.Split(os.Getenv(envCluster), "/")
	if len(parts) != 3 {
		return Inside{}, errors.New(envCluster + " is not REGION/OWNER/NAME; this program runs in a cluster that Davit made on Triton")
	}
	api, err := cloudapi.New(cloudapi.Settings{})
	if err != nil {
		return Inside{}, err
	}
	id := mark.Identity{Provider: providerName, Region: parts[0], Owner: parts[1], Name: parts[2]}
	own := newMachines(newSession(api, id.Region), cloud.Cluster{Identity: id, ID: id.ID()})
	return Inside{own, own}, nil
}

// ProviderID is what a machine's Node has in spec.providerID.
func ProviderID(m kubeadm.Machine) string { return providerName + "://" + m.ID }

// Package returns the size of a group's machines.
func (in Inside) Package(ctx context.Context, g kubeadm.Group) (cloudapi.Package, error) {
	packages, err := in.own.packages.Get(ctx, time.Now().Add(-time.Minute))
	if err != nil {
		return cloudapi.Package{}, err
	}
	return findPackage(packages, g.Shape[kubeadm.ShapeInstanceType])
}
