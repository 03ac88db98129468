package aws

import (
	"context"
	"fmt"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// named is a resource with a unique name, of which only the tags and a few fields can differ.
type named struct {
	fields []engine.Field
	tags   cloud.Tags
}

func (n named) Fields() []engine.Field { return n.tags.With(n.fields...) }

// Named is what was read of such a resource.
type Named struct {
	// ID is empty if there is none.
	ID   string
	Tags map[string]string
}

// own refuses to build on a stranger that has the resource's name.
func (c *Cluster) own(what, name, id string, tags map[string]string) (Named, error) {
	if !c.Owns(tags) {
		return Named{}, fmt.Errorf("%s %s exists and is not this cluster's; delete it, or restore its davit- tags", what, name)
	}
	return Named{id, tags}, nil
}

// namedResource describes one to addNamed.
type namedResource struct {
	key    engine.Key
	needs  []engine.Key
	wanted bool
	live   Named
	// want and have are the fields beside the tags.
	want, have []engine.Field
	// create makes it with these tags, or finds that it has, and returns its id.
	create func(ctx context.Context, tags map[string]string) (string, error)
	// settle brings the fields about. It is optional, and safe to repeat.
	settle engine.Task
	tagger func(id string) cloud.Tagger
	remove func(ctx context.Context, id string) error
}

func (c *Cluster) addNamed(r namedResource) {
	tags := c.WantTags()
	var settle []engine.Task
	if r.settle != nil {
		settle = []engine.Task{r.settle}
	}
	resource := engine.Resource[named]{
		Key: r.key, Needs: r.needs, Want: wantIf(r.wanted, named{r.want, tags}),
		Create: func() []engine.Task {
			return Guard(append([]engine.Task{func(ctx context.Context) error {
				id, err := r.create(ctx, c.Mark(r.key, tags))
				c.Graph.SetID(r.key, id)
				return err
			}}, settle...)...)
		},
		Update: func(live engine.Live[named], _ engine.Diff) []engine.Task {
			return Guard(append(settle, r.tagger(live.ID).Retag(live.Value.tags, tags))...)
		},
		Delete: func(live engine.Live[named]) []engine.Task {
			return Guard(func(ctx context.Context) error { return r.remove(ctx, live.ID) })
		},
	}
	if r.live.ID != "" {
		resource.Live = []engine.Live[named]{{ID: r.live.ID, Value: named{r.have, tags.Live(r.live.Tags)}}}
	}
	engine.Add(c.Graph, resource)
}

// tagsAs writes tags in the type of one service.
func tagsAs[T any](tags map[string]string, tag func(key, value *string) T) (list []T) {
	for _, t := range TagList(tags) {
		list = append(list, tag(t.Key, t.Value))
	}
	return list
}

// TagsOf reads the tags of any service.
func TagsOf[T any](list []T, tag func(T) (key, value *string)) map[string]string {
	tags := make(map[string]string, len(list))
	for _, item := range list {
		if key, value := tag(item); value != nil {
			tags[*key] = *value
		} else {
			tags[*key] = ""
		}
	}
	return tags
}
