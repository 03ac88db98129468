package triton

import (
	"context"
	"errors"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/provider/triton/cloudapi"
)

const (
	vlanPath = "/fabrics/default/vlans"
	// Leases take the upper half of the VLAN ids, which people seldom use.
	firstLeaseID, leaseIDs = 2048, 2040
	// maxVLANText is the limit of a name and of a description.
	maxVLANText = 64
)

// leases keeps each lease as an empty fabric VLAN, the only free object whose id the caller chooses.
// Its name holds the cluster and the nonce, and its description the expiry and the holder.
type leases struct{ *session }

func leasePrefix(cluster string) string { return v1alpha1.MarkPrefix + cluster + "-" }

func asVLAN(cluster string, id int, r lease.Record) cloudapi.VLAN {
	expiry := strconv.FormatInt(r.Expires.Unix(), 10) + " "
	// The end of the holder names its host and process.
	holder := strings.ToValidUTF8(r.Holder[max(len(expiry)+len(r.Holder)-maxVLANText, 0):], "")
	return cloudapi.VLAN{ID: id, Name: leasePrefix(cluster) + r.Nonce, Description: expiry + holder}
}

func leasesIn(vlans []cloudapi.VLAN, cluster string) (found []lease.Record) {
	for _, vlan := range vlans {
		if nonce, ours := strings.CutPrefix(vlan.Name, leasePrefix(cluster)); ours {
			expiry, holder, _ := strings.Cut(vlan.Description, " ")
			seconds, _ := strconv.ParseInt(expiry, 10, 64)
			found = append(found, lease.Record{Handle: strconv.Itoa(vlan.ID), Holder: holder, Nonce: nonce, Expires: time.Unix(seconds, 0)})
		}
	}
	return found
}

func (l leases) list(ctx context.Context, cluster string) ([]lease.Record, error) {
	vlans, err := l.vlans.Get(ctx, time.Now())
	return leasesIn(vlans, cluster), err
}

// Create takes the first free id from one that the cluster's gives, so two applies race for the same.
func (l leases) Create(ctx context.Context, cluster string, r lease.Record) (string, error) {
	vlans, err := l.vlans.Get(ctx, time.Now())
	if err != nil {
		return "", err
	}
	if len(leasesIn(vlans, cluster)) > 0 {
		return "", lease.ErrHeld
	}
	start := int(crc32.ChecksumIEEE([]byte(cluster)) % leaseIDs)
	for i := range leaseIDs {
		id := firstLeaseID + (start+i)%leaseIDs
		if !slices.ContainsFunc(vlans, func(v cloudapi.VLAN) bool { return v.ID == id }) {
			return l.take(ctx, cluster, id, r)
		}
	}
	return "", errors.New("the fabric has no free VLAN id for the cluster's lease; delete a VLAN above 2047")
}

func (l leases) take(ctx context.Context, cluster string, id int, r lease.Record) (string, error) {
	refused := l.api.Write(ctx, http.MethodPost, vlanPath, asVLAN(cluster, id, r))
	if refused != nil && !cloudapi.HasStatus(refused, http.StatusConflict, http.StatusUnprocessableEntity) {
		return "", refused
	}
	r.Handle = strconv.Itoa(id)
	vlans, err := l.vlans.Get(ctx, time.Now())
	switch {
	case err != nil:
		return r.Handle, err
	case refused != nil && !slices.ContainsFunc(vlans, func(v cloudapi.VLAN) bool { return v.ID == id }) && !cloudapi.Duplicate(refused):
		return "", refused
	case refused != nil:
		return "", lease.ErrHeld
	case slices.ContainsFunc(leasesIn(vlans, cluster), func(other lease.Record) bool { return other.Nonce != r.Nonce }):
		// Another VLAN came or went meanwhile, and led the two applies to different ids.
		return "", errors.Join(lease.ErrHeld, l.Delete(ctx, cluster, r))
	}
	return r.Handle, nil
}

func (l leases) Read(ctx context.Context, cluster string) (*lease.Record, error) {
	found, err := l.list(ctx, cluster)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// stands checks the nonce before a write, since the id outlives a lease and Triton has no conditional write.
func (l leases) stands(ctx context.Context, cluster string, r lease.Record) (bool, error) {
	found, err := l.list(ctx, cluster)
	return slices.ContainsFunc(found, func(other lease.Record) bool { return other.Handle == r.Handle && other.Nonce == r.Nonce }), err
}

func (l leases) Renew(ctx context.Context, cluster string, r lease.Record) error {
	if stands, err := l.stands(ctx, cluster, r); err != nil {
		return err
	} else if !stands {
		return lease.ErrLost
	}
	return l.api.Write(ctx, http.MethodPut, vlanPath+cloudapi.Path(r.Handle), map[string]string{"description": asVLAN(cluster, 0, r).Description})
}

// Delete looks again before each attempt, so that a repeat never removes the next holder's lease.
func (l leases) Delete(ctx context.Context, cluster string, r lease.Record) (err error) {
	for range 4 {
		if stands, err := l.stands(ctx, cluster, r); !stands {
			return err
		}
		if err = cloudapi.UnlessGone(l.api.WriteOnce(ctx, http.MethodDelete, vlanPath+cloudapi.Path(r.Handle), nil)); !cloudapi.Uncertain(err) {
			break
		}
	}
	return err
}
