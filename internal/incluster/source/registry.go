package source

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"net/url"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

func fromRegistry(ctx context.Context, address, version string, login Login) ([]byte, error) {
	repo, err := remote.NewRepository(strings.TrimPrefix(address, "oci://"))
	if err != nil {
		return nil, err
	}
	repo.PlainHTTP = onLoopback(repo.Reference.Registry)
	repo.Client = &auth.Client{
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(repo.Reference.Registry, auth.Credential{Username: login.Username, Password: login.Password}),
	}
	tag := repo.Reference.Reference
	if tag == "" {
		if tag, err = chooseTag(ctx, repo, version); err != nil {
			return nil, err
		}
	}
	_, data, err := oras.FetchBytes(ctx, repo, tag, oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, err
	}
	for _, layer := range manifest.Layers {
		if (layer.MediaType == helmregistry.ChartLayerMediaType || layer.MediaType == helmregistry.LegacyChartLayerMediaType) && layer.Size <= maxSize {
			return content.FetchAll(ctx, repo, layer)
		}
	}
	return nil, errors.New("the artifact holds no Helm chart; check the reference")
}

// chooseTag finds the tag of a version. A tag cannot hold '+', so Helm writes it as '_'.
func chooseTag(ctx context.Context, repo *remote.Repository, version string) (string, error) {
	// Some registries serve a tag and refuse to list them.
	if exact := strings.ReplaceAll(version, "+", "_"); strings.Count(exact, ".") >= 2 {
		if _, err := repo.Resolve(ctx, exact); err == nil {
			return exact, nil
		}
	}
	tags, err := registry.Tags(ctx, repo)
	if err != nil {
		return "", err
	}
	versions := make([]string, len(tags))
	for i, tag := range tags {
		versions[i] = strings.ReplaceAll(tag, "_", "+")
	}
	i, err := choose(versions, version)
	if err != nil {
		return "", err
	}
	return tags[i], nil
}

// onLoopback reports whether a registry is on this machine, where by Docker's convention it speaks plain HTTP.
func onLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}
