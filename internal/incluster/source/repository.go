package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
)

// index is the part of a repository's index.yaml that leads to an archive.
type index struct {
	Entries map[string][]struct {
		Version string
		Digest  string
		URLs    []string
	}
}

func fromRepository(ctx context.Context, repo, name, version string, login Login) ([]byte, error) {
	base, err := url.Parse(repo)
	if err != nil {
		return nil, err
	}
	base = base.JoinPath("index.yaml")
	data, err := get(ctx, base.String(), login)
	if err != nil {
		return nil, err
	}
	var listed index
	if err := yaml.Unmarshal(data, &listed); err != nil || listed.Entries == nil {
		return nil, fmt.Errorf("%s is not the index of a chart repository; check repo", base)
	}
	entries := listed.Entries[name]
	if len(entries) == 0 {
		if near := v1alpha1.Nearest(name, slices.Sorted(maps.Keys(listed.Entries))); near != "" {
			return nil, fmt.Errorf("the repository has no such chart; did you mean %s?", near) //nolint:staticcheck // A question ends so.
		}
		return nil, fmt.Errorf("the repository has no chart %s; check chart and repo", name)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	i, err := choose(versions, version)
	if err != nil {
		return nil, err
	}
	entry := entries[i]
	if len(entry.URLs) == 0 {
		return nil, fmt.Errorf("the index gives no URL for version %s; choose another version", entry.Version)
	}
	archive, err := base.Parse(entry.URLs[0])
	if err != nil {
		return nil, err
	}
	// An index may point anywhere, and the login is the repository's alone.
	if archive.Scheme != base.Scheme || archive.Host != base.Host {
		login = Login{}
	} else if archive.RawQuery == "" {
		archive.RawQuery = base.RawQuery
	}
	if archive.Scheme == "oci" {
		return fromRegistry(ctx, archive.String(), entry.Version, login)
	}
	if data, err = get(ctx, archive.String(), login); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	if digest := strings.TrimPrefix(entry.Digest, "sha256:"); len(digest) == hex.EncodedLen(len(sum)) && !strings.EqualFold(digest, hex.EncodeToString(sum[:])) {
		return nil, fmt.Errorf("the archive of version %s does not have the digest that the index gives; have the repository indexed again", entry.Version)
	}
	return data, nil
}

// StatusError is a server's refusal.
type StatusError struct {
	URL  string
	Code int
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.URL, e.Code, http.StatusText(e.Code))
	switch e.Code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + "; check the chart's credentials"
	case http.StatusNotFound:
		return text + "; check the URL"
	}
	return text
}

func get(ctx context.Context, address string, login Login) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if login != (Login{}) {
		request.SetBasicAuth(login.Username, login.Password)
	}
	if !strings.HasSuffix(request.URL.Path, ".yaml") {
		// Some servers label an archive as gzip-encoded, and the client would then unpack it.
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, &StatusError{address, response.StatusCode}
	}
	return readAll(response.Body)
}
