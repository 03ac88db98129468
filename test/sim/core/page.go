package core

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// ErrBadToken is a page token that Page did not issue.
var ErrBadToken = errors.New("the page token is not valid")

const tokenPrefix = "after "

// Page returns at most limit items, or all of them for zero, and the token of the next page.
// A token holds the last key and not an offset, so an object deleted between two pages
// hides no other.
func Page[T any](items []T, key func(T) string, token string, limit int) (page []T, next string, err error) {
	if token == "" && (limit == 0 || len(items) <= limit) {
		return items, "", nil
	}
	type keyed struct {
		key  string
		item T
	}
	var after string
	if token != "" {
		raw, err := base64.RawURLEncoding.DecodeString(token)
		var ours bool
		if after, ours = strings.CutPrefix(string(raw), tokenPrefix); err != nil || !ours {
			return nil, "", ErrBadToken
		}
	}
	var rest []keyed
	for _, item := range items {
		if k := key(item); token == "" || k > after {
			rest = append(rest, keyed{k, item})
		}
	}
	slices.SortFunc(rest, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	if limit > 0 && len(rest) > limit {
		rest = rest[:limit]
		next = base64.RawURLEncoding.EncodeToString([]byte(tokenPrefix + rest[limit-1].key))
	}
	page = make([]T, len(rest))
	for i, r := range rest {
		page[i] = r.item
	}
	return page, next, nil
}

// Tightest returns the smallest of the limits that are set, or zero.
func Tightest(limits ...int) int {
	tightest := 0
	for _, limit := range limits {
		if limit > 0 && (tightest == 0 || limit < tightest) {
			tightest = limit
		}
	}
	return tightest
}
