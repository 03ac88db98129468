package cloud

import (
	"context"
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

// Tags is the tags of a resource, as one value holds them.
type Tags struct {
	// Managed is the tags that Davit compares. On a live resource, All is every tag that it has.
	Managed, All map[string]string
}

// WantTags is the cluster's tags with others over them.
func (c *Cluster) WantTags(others ...map[string]string) Tags {
	if !slices.ContainsFunc(others, func(tags map[string]string) bool { return len(tags) > 0 }) {
		return Tags{Managed: c.UserTags}
	}
	return Tags{Managed: Merge(append([]map[string]string{c.UserTags}, others...)...)}
}

// Live picks from a resource's tags those that are wanted or that Davit added. All others stay as they are.
func (want Tags) Live(all map[string]string) Tags {
	return Tags{Managed: mark.Owned(all[mark.TagOwnedTags]).Managed(all, want.Managed), All: all}
}

// With returns the fields of a resource followed by those of its tags.
func (t Tags) With(fields ...engine.Field) []engine.Field {
	return append(fields, engine.Map("tags", t.Managed, engine.InPlace)...)
}

// Mark returns all tags for a new resource: the wanted ones, the record of them, and the mark.
func (c *Cluster) Mark(key engine.Key, want Tags, extra ...map[string]string) map[string]string {
	tags := Merge(append([]map[string]string{want.Managed, c.Identity.Tags(key.String())}, extra...)...)
	if len(want.Managed) > 0 {
		tags[mark.TagOwnedTags] = string(mark.OwnKeys(want.Managed))
	}
	return tags
}

// SharedTags is what the tags of all new resources have in common.
func (c *Cluster) SharedTags() map[string]string {
	tags := Merge(c.UserTags, c.Identity.Tags(""))
	delete(tags, mark.TagResource)
	return tags
}

// Owns reports whether tags hold this cluster's mark.
func (c *Cluster) Owns(tags map[string]string) bool { return tags[mark.TagID] == c.ID }

// KeyOf reads a resource's key from its mark.
func KeyOf(tags map[string]string) engine.Key {
	kind, name, _ := strings.Cut(tags[mark.TagResource], "/")
	return engine.Key{Kind: kind, Name: name}
}

// Tagger is one service's way to change the tags of one resource.
type Tagger struct {
	Set    func(ctx context.Context, tags map[string]string) error
	Remove func(ctx context.Context, keys []string) error
}

// Retag removes tags before it rewrites the record of them, so a kill in between forgets none.
func (t Tagger) Retag(live, want Tags) engine.Task {
	return func(ctx context.Context) error {
		if maps.Equal(live.Managed, want.Managed) {
			return nil
		}
		var gone []string
		for _, key := range slices.Sorted(maps.Keys(live.Managed)) {
			if _, wanted := want.Managed[key]; !wanted {
				gone = append(gone, key)
			}
		}
		if len(want.Managed) == 0 {
			return t.Remove(ctx, append(gone, mark.TagOwnedTags))
		}
		if len(gone) > 0 {
			if err := t.Remove(ctx, gone); err != nil {
				return err
			}
		}
		return t.Set(ctx, Merge(want.Managed, map[string]string{mark.TagOwnedTags: string(mark.OwnKeys(want.Managed))}))
	}
}

// Over returns the whole new set of tags for a cloud that replaces all of them in one write.
// The tags that Davit added and no longer wants are left out, and those of others stay.
func (want Tags) Over(all map[string]string) map[string]string {
	tags := Merge(all)
	for key := range want.Live(all).Managed {
		delete(tags, key)
	}
	delete(tags, mark.TagOwnedTags)
	if maps.Copy(tags, want.Managed); len(want.Managed) > 0 {
		tags[mark.TagOwnedTags] = string(mark.OwnKeys(want.Managed))
	}
	return tags
}

// Merge returns a new map with the entries of all, the later over the earlier.
func Merge(all ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, entries := range all {
		maps.Copy(merged, entries)
	}
	return merged
}
