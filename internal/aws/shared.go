package aws

import (
	"context"

	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/engine"
)

// These are the cloud package's, under the names that the AWS providers use.
type (
	Shared[T any] = cloud.Shared[T]
	Tags          = cloud.Tags
	Tagger        = cloud.Tagger
)

// Merge is cloud.Merge.
func Merge(all ...map[string]string) map[string]string { return cloud.Merge(all...) }

// KeyOf is cloud.KeyOf.
func KeyOf(tags map[string]string) engine.Key { return cloud.KeyOf(tags) }

// Pager is any of the SDK's paginators.
type Pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(ctx context.Context, options ...func(*Options)) (*Page, error)
}

// All reads every page. It returns all items or an error, never a part.
func All[Page, Options, Item any](ctx context.Context, pager Pager[Page, Options], items func(*Page) []Item) ([]Item, error) {
	var all []Item
	for pager.HasMorePages() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
