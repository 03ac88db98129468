// Package release reads and writes the Helm releases that Davit owns.
//
// Reading needs neither Helm nor discovery, and so costs a plan little. Writing goes through Helm's SDK.
package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/incluster/kubeapi"
	"davit.dev/davit/internal/mark"
)

// Labels on a release's Secrets. Helm carries them on through upgrades that others make.
const (
	// labelFormat marks the release as Davit's.
	labelFormat = "davit.dev/format"
	labelRank   = "davit.dev/rank"
	// labelSecret is followed by a hash of the path of a value that came from a secret.
	labelSecret = "secret.davit.dev/"
)

// recordAnnotation is on the chart within a release, so it is gone after an upgrade that others make.
const recordAnnotation = "davit.dev/record"

// pageSize keeps a page of Secrets, of up to 1 MiB each, within reason.
const pageSize = 100

// Deployed is the status of a release that is in order.
const Deployed = string(common.StatusDeployed)

// ID names a release within its cluster.
type ID struct{ Namespace, Name string }

func (id ID) String() string { return id.Namespace + "/" + id.Name }

// Origin is where a release's chart came from, which Helm does not keep.
type Origin struct {
	Source string `json:"source"`
	// Digest is that of a folder's content.
	Digest string `json:"digest,omitempty"`
}

type record struct {
	Origin
	Objects []Object `json:"objects,omitempty"`
}

// Release is the last revision that was deployed or, if there is none, the latest.
type Release struct {
	ID
	Origin
	// Status is that of the latest revision.
	Status string
	// Installed reports whether a revision was deployed and has not been uninstalled since.
	Installed      bool
	Chart, Version string
	Values         map[string]any
	// Rank is higher than that of every release that this one was installed after.
	Rank    int
	Objects []Object

	labels map[string]string
}

// Secret reports whether the value at a path came from a secret.
func (r *Release) Secret(path string) bool { return r.labels[secretLabel(path)] != "" }

func secretLabel(path string) string { return labelSecret + mark.Hash(16, path) }

// List returns Davit's releases in all namespaces, sorted. It fetches no other release and no superseded revision.
func List(ctx context.Context, api *kubeapi.API) ([]*Release, error) {
	revisions := map[ID][]*corev1.Secret{}
	options := metav1.ListOptions{LabelSelector: "owner=helm,status!=superseded," + labelFormat, Limit: pageSize}
	for more := true; more; more = options.Continue != "" {
		page, err := api.CoreV1().Secrets("").List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i, secret := range page.Items {
			id := ID{secret.Namespace, secret.Labels["name"]}
			revisions[id] = append(revisions[id], &page.Items[i])
		}
		options.Continue = page.Continue
	}
	var releases []*Release
	var group errgroup.Group
	for id, secrets := range revisions {
		r := &Release{ID: id}
		releases = append(releases, r)
		group.Go(func() error {
			if err := r.read(secrets); err != nil {
				return fmt.Errorf("release %s: %w", id, err)
			}
			return nil
		})
	}
	slices.SortFunc(releases, func(a, b *Release) int { return cmp.Compare(a.String(), b.String()) })
	return releases, group.Wait()
}

func (r *Release) read(revisions []*corev1.Secret) error {
	slices.SortFunc(revisions, func(a, b *corev1.Secret) int { return number(b.Labels["version"]) - number(a.Labels["version"]) })
	latest := revisions[0]
	if err := mark.CheckFormat(latest.Labels[labelFormat]); err != nil {
		return err
	}
	r.Status = latest.Labels["status"]
	deployed := slices.IndexFunc(revisions, func(s *corev1.Secret) bool { return s.Labels["status"] == Deployed })
	// Helm supersedes the old revision just before it marks an upgrade as deployed.
	r.Installed = !removed(common.Status(r.Status)) && (deployed >= 0 || r.Status == string(common.StatusPendingUpgrade))
	shown := revisions[max(deployed, 0)]
	r.labels, r.Rank = shown.Labels, number(shown.Labels[labelRank])
	return r.decode(shown.Data["release"])
}

func removed(status common.Status) bool {
	return status == common.StatusUninstalling || status == common.StatusUninstalled
}

// number reads a label. One that is missing counts as zero.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// decode reads Helm's stored form. The rendered manifest comes after the chart and the values and is often
// the larger half, so it is not even unpacked.
func (r *Release) decode(data []byte) error {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return err
	}
	var chart struct {
		Metadata struct {
			Name, Version string
			Annotations   map[string]string
		}
	}
	decoder := json.NewDecoder(unpacked)
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for done := false; !done && decoder.More(); {
		key, err := decoder.Token()
		switch {
		case err != nil:
		case key == "chart":
			err = decoder.Decode(&chart)
		case key == "config":
			err = decoder.Decode(&r.Values)
		case key == "manifest" && chart.Metadata.Name != "":
			done = true
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	r.Chart, r.Version = chart.Metadata.Name, chart.Metadata.Version
	var kept record
	if text := chart.Metadata.Annotations[recordAnnotation]; text != "" {
		err = json.Unmarshal([]byte(text), &kept)
	}
	r.Origin, r.Objects = kept.Origin, kept.Objects
	return err
}

// Foreign reports whether the name is taken by a release that is not Davit's. Ask only about one that List did not return.
func Foreign(ctx context.Context, api *kubeapi.API, id ID) (bool, error) {
	list, err := api.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(id.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=" + id.Name + ",!" + labelFormat})
	return err == nil && len(list.Items) > 0, err
}

// ForeignError refuses to touch a release that something else installed.
type ForeignError struct{ ID ID }

func (e *ForeignError) Error() string {
	return fmt.Sprintf("release %s was not installed by Davit, which leaves it alone; uninstall it, use another name, or set install: false for a built-in chart", e.ID)
}
