package release

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/incluster/kubeapi"
	"davit.dev/davit/internal/mark"
)

// exportedPrefix starts the mark of a release that an export installs. Terraform can set no label on one.
const exportedPrefix = "davit/" + mark.Format + " "

// Exported is the description that marks such a release.
func Exported(origin Origin) string {
	return exportedPrefix + strings.TrimSpace(origin.Source+" "+origin.Digest)
}

func isExported(description string) bool { return strings.HasPrefix(description, exportedPrefix) }

// FindExported returns the release that Foreign reported if an export installed it, and else nil.
func FindExported(ctx context.Context, api *kubeapi.API, id ID) (*Release, error) {
	list, err := api.CoreV1().Secrets(id.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,status=" + Deployed + ",name=" + id.Name})
	if err != nil || len(list.Items) != 1 {
		return nil, err
	}
	r := &Release{ID: id}
	// A release that cannot be read is someone else's.
	if r.read(ctx, api, []*corev1.Secret{&list.Items[0]}) != nil || !isExported(r.description) {
		return nil, nil
	}
	return r, nil
}

// exportedOrigin reads what Exported wrote.
func exportedOrigin(description string) Origin {
	source := strings.TrimPrefix(description, exportedPrefix)
	// A digest ends the description only for a folder.
	if i := strings.LastIndex(source, " "); i >= 0 && len(source[i+1:]) == 32 {
		return Origin{source[:i], source[i+1:]}
	}
	return Origin{Source: source}
}
