// Package mark defines what Davit stores on the resources that it owns, and the names that it gives them.
// Marks are stored data: what this package writes must be readable by every later release.
package mark

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"davit.dev/davit/api/v1alpha1"
)

// Format is the version of the mark that this release writes.
const Format = "1"

// The tags of a mark. Their keys are legal on every cloud.
const (
	TagID        = v1alpha1.MarkPrefix + "id"
	TagCluster   = v1alpha1.MarkPrefix + "cluster"
	TagOwner     = v1alpha1.MarkPrefix + "owner"
	TagFormat    = v1alpha1.MarkPrefix + "format"
	TagResource  = v1alpha1.MarkPrefix + "resource"
	TagOwnedTags = v1alpha1.MarkPrefix + "tags"
	TagProtected = v1alpha1.MarkPrefix + "protected"
)

// Identity is a cluster within one account. The account needs no place in the mark: it is where the mark is found.
type Identity struct {
	Provider, Region, Owner, Name string
}

// Of returns a cluster's identity.
func Of(c *v1alpha1.Cluster) Identity {
	return Identity{c.Spec.Provider, c.Spec.Region, c.Owner(), c.Name}
}

// ID is a hash of the identity, legal as a tag value and as part of a name on every cloud.
func (id Identity) ID() string { return Hash(20, id.Provider, id.Region, id.Owner, id.Name) }

// Tags returns the mark for one resource of the cluster.
func (id Identity) Tags(resource string) map[string]string {
	return map[string]string{TagID: id.ID(), TagCluster: id.Name, TagOwner: id.Owner, TagFormat: Format, TagResource: resource}
}

// CheckFormat refuses a mark that a later release wrote, which this one could misread.
func CheckFormat(format string) error {
	if format != Format && format != "" {
		return fmt.Errorf("the cluster was written in format %s and this Davit reads format %s; upgrade Davit", format, Format)
	}
	return nil
}

var lowerBase32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Hash returns length lower-case letters and digits that stand for the parts.
func Hash(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return lowerBase32.EncodeToString(sum[:])[:length]
}

// Name derives a cloud name from a user's. It is the user's own when that is legal. Otherwise what illegal
// matches becomes '-', and a hash of the original keeps it apart from every other name.
func Name(name string, limit int, illegal *regexp.Regexp) string {
	legal := illegal.ReplaceAllString(name, "-")
	if legal == name && len(name) <= limit {
		return name
	}
	const hashLength = 8
	return legal[:min(len(legal), limit-hashLength-1)] + "-" + Hash(hashLength, name)
}

// Owned records which members of a set Davit added, as short hashes.
type Owned string

// ownedHash is short enough for 42 members in a tag value of 256 characters.
const ownedHash = 6

// MaxOwned is the most members that one Owned can hold.
const MaxOwned = 256 / ownedHash

// Own records the members.
func Own(members ...string) Owned { return Owned("").With(members...) }

// With adds members to the record.
func (o Owned) With(members ...string) Owned {
	hashes := o.hashes()
	for _, member := range members {
		hashes = append(hashes, Hash(ownedHash, member))
	}
	slices.Sort(hashes)
	return Owned(strings.Join(slices.Compact(hashes), ""))
}

// Has reports whether Davit added the member.
func (o Owned) Has(member string) bool { return slices.Contains(o.hashes(), Hash(ownedHash, member)) }

func (o Owned) hashes() (hashes []string) {
	for ; len(o) >= ownedHash; o = o[ownedHash:] {
		hashes = append(hashes, string(o[:ownedHash]))
	}
	return hashes
}

// OwnKeys records the keys of a map.
func OwnKeys(entries map[string]string) Owned { return Own(slices.Collect(maps.Keys(entries))...) }

// Managed returns the live entries that are Davit's concern: those it added and those now wanted.
func (o Owned) Managed(live, want map[string]string) map[string]string {
	managed := map[string]string{}
	for key, value := range live {
		if _, wanted := want[key]; wanted || o != "" && o.Has(key) {
			managed[key] = value
		}
	}
	return managed
}
