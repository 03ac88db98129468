package cloud

import (
	"strings"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

// The tags of the objects that stand for a lease or for a claim on a block.
const (
	TagHolder  = v1alpha1.MarkPrefix + "holder"
	TagNonce   = v1alpha1.MarkPrefix + "nonce"
	TagExpires = v1alpha1.MarkPrefix + "expires"
)

// maxTagValue is the limit of AWS and of Azure.
const maxTagValue = 256

// LeaseTags spells a cluster's lease as tags.
func LeaseTags(cluster string, r lease.Record) map[string]string {
	return map[string]string{
		mark.TagID: cluster, mark.TagFormat: mark.Format, mark.TagResource: "Lease/cluster",
		TagHolder: r.Holder[:min(len(r.Holder), maxTagValue)], TagNonce: r.Nonce, TagExpires: r.Expires.UTC().Format(time.RFC3339),
	}
}

// LeaseOf reads what LeaseTags wrote. An expiry that cannot be read is the zero time.
func LeaseOf(handle string, tags map[string]string) *lease.Record {
	expires, _ := time.Parse(time.RFC3339, tags[TagExpires])
	return &lease.Record{Handle: handle, Holder: tags[TagHolder], Nonce: tags[TagNonce], Expires: expires}
}

// PoolRecord lets a destroy with no files find a network's claim. It reads NAME@PROVIDER/REGION.
func PoolRecord(name string, home v1alpha1.PoolHome) string {
	return name + "@" + home.Provider + "/" + home.Region
}

// PoolOf is the NetworkPool of the request, or else as much of one as a PoolRecord tells, or nil.
func PoolOf(request provider.Request, record string) *v1alpha1.NetworkPool {
	if request.Pool != nil || record == "" {
		return request.Pool
	}
	pool := &v1alpha1.NetworkPool{}
	name, home, _ := strings.Cut(record, "@")
	pool.Name = name
	pool.Spec.Home.Provider, pool.Spec.Home.Region, _ = strings.Cut(home, "/")
	return pool
}
