package gke

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/api/container/v1"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/mark"
)

// The labels that the mark has on Google Cloud alone.
const (
	labelUsesCharts = v1alpha1.MarkPrefix + "uses-charts"
	labelSize       = v1alpha1.MarkPrefix + "size"
	labelGeneration = v1alpha1.MarkPrefix + "generation"
)

// maxLabel is the longest key or value of a label.
const maxLabel = 63

var (
	illegalInName  = regexp.MustCompile(`[^a-z0-9-]`)
	illegalInLabel = regexp.MustCompile(`[^a-z0-9_-]`)
	zonePattern    = regexp.MustCompile(`^([a-z]+(?:-[a-z]+)+[0-9]+)-[a-z0-9]+$`)
)

// cloudName derives a name of lower-case letters, digits and '-' that starts with a letter.
func cloudName(name string, limit int) string {
	if name != "" && name[0] >= 'a' && name[0] <= 'z' && name == strings.ToLower(name) {
		return mark.Name(name, limit, illegalInName)
	}
	return suffixed(name, limit, mark.Hash(8, name))
}

// suffixed is as much of name as is legal and fits, and then the suffix that makes it unique.
func suffixed(name string, limit int, suffix string) string {
	legal := illegalInName.ReplaceAllString(strings.ToLower(name), "-")
	if legal == "" || legal[0] < 'a' {
		legal = "x" + legal
	}
	return legal[:min(len(legal), limit-len(suffix)-1)] + "-" + suffix
}

// regionOf returns the region of a zone, or the location itself.
func regionOf(location string) string {
	if parts := zonePattern.FindStringSubmatch(location); parts != nil {
		return parts[1]
	}
	return location
}

// stamp is the mark of what takes no labels. It is kept in the description, as "davit/FORMAT ID DETAIL...".
type stamp struct {
	format, id string
	details    []string
}

const stampPrefix = "davit/"

func writeStamp(id string, details ...string) string {
	return strings.TrimSpace(stampPrefix + mark.Format + " " + id + " " + strings.Join(details, " "))
}

func readStamp(description string) stamp {
	words := strings.Fields(description)
	if len(words) < 2 || !strings.HasPrefix(words[0], stampPrefix) {
		return stamp{}
	}
	return stamp{strings.TrimPrefix(words[0], stampPrefix), words[1], words[2:]}
}

func (s stamp) detail(i int) string {
	if i < len(s.details) {
		return s.details[i]
	}
	return ""
}

// identity reads a stamp whose first detail is spellIdentity.
func (s stamp) identity() mark.Identity { return parseIdentity(s.id, s.detail(0)) }

func spellIdentity(id mark.Identity) string { return id.Region + "/" + id.Owner + "/" + id.Name }

// parseIdentity returns the zero identity unless text is the one that the id stands for.
func parseIdentity(id, text string) mark.Identity {
	if parts := strings.Split(text, "/"); len(parts) == 3 {
		if identity := (mark.Identity{Provider: providerName, Region: parts[0], Owner: parts[1], Name: parts[2]}); identity.ID() == id {
			return identity
		}
	}
	return mark.Identity{}
}

// identityOf is the zero identity for a cluster that is not Davit's. An adopted cluster keeps its
// description, so it has only its labels, in which an owner's name may be altered.
func identityOf(live *container.Cluster) mark.Identity {
	labels := live.ResourceLabels
	if labels[mark.TagID] == "" {
		return mark.Identity{}
	}
	return cmp.Or(readStamp(live.Description).identity(), mark.Identity{Provider: providerName, Region: regionOf(live.Location), Owner: labels[mark.TagOwner], Name: live.Name})
}

// markLabels is the mark of a cluster or a pool.
func (d *design) markLabels() map[string]string {
	return map[string]string{
		mark.TagID: d.ID, mark.TagFormat: mark.Format,
		mark.TagCluster: mark.Name(d.Identity.Name, maxLabel, illegalInLabel), mark.TagOwner: mark.Name(d.Identity.Owner, maxLabel, illegalInLabel),
	}
}

func recordPart(n int) string { return mark.TagOwnedTags + "-" + strconv.Itoa(n) }

// asLabels splits the record of owned tags, which can be longer than a label's value.
func asLabels(tags map[string]string) map[string]string {
	labels := cloud.Merge(tags)
	for n, rest := 0, labels[mark.TagOwnedTags]; rest != ""; n++ {
		cut := min(len(rest), maxLabel)
		labels[recordPart(n)], rest = rest[:cut], rest[cut:]
	}
	delete(labels, mark.TagOwnedTags)
	return labels
}

// asTags undoes asLabels.
func asTags(labels map[string]string) map[string]string {
	tags := cloud.Merge(labels)
	for n := 0; tags[recordPart(n)] != ""; n++ {
		tags[mark.TagOwnedTags] += tags[recordPart(n)]
		delete(tags, recordPart(n))
	}
	return tags
}
