package kubeconfig_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/cli/kubeconfig"
)

func entry(id, server string) kubeconfig.Entry {
	return kubeconfig.Entry{Name: "dev", ID: strings.Repeat(id, 8), Cluster: &clientcmdapi.Cluster{Server: server}, User: &clientcmdapi.AuthInfo{Token: server}}
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
	return path
}

// merge returns the entry's context, and the file that it went into as text and as kubectl reads it.
func merge(t *testing.T, e kubeconfig.Entry) (name, text string, config *clientcmdapi.Config) {
	t.Helper()
	added, err := kubeconfig.Merge([]kubeconfig.Entry{e})
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(added[0].File)
	if err == nil {
		config, err = clientcmd.Load(data)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, data)
	}
	context := config.Contexts[added[0].Name]
	if context == nil || config.Clusters[context.Cluster].Server != e.Cluster.Server || config.AuthInfos[context.AuthInfo].Token != e.User.Token {
		t.Fatalf("the context does not lead to %s:\n%s", e.Cluster.Server, data)
	}
	return added[0].Name, string(data), config
}

const byHand = `# my clusters
current-context: work   # keep
unknown-field: 1

users:
    -   name: me
        user:
            token: |
              secret

# next: clusters
clusters:
-
  name: work
  cluster: {server: "https://work", certificate-authority: ca.pem}
contexts:
  - {name: work, context: {cluster: work, user: me}}`

func TestMergeKeepsEveryLineOfTheUsers(t *testing.T) {
	for name, before := range map[string]string{
		"by hand":       byHand,
		"CRLF":          strings.ReplaceAll(byHand, "\n", "\r\n"),
		"only comments": "# nothing yet\n",
	} {
		t.Run(name, func(t *testing.T) {
			write(t, before)
			_, first, _ := merge(t, entry("a", "https://one"))
			rest := slices.Collect(strings.Lines(first))
			for line := range strings.Lines(before) {
				i := slices.IndexFunc(rest, func(kept string) bool { return strings.HasPrefix(kept, line) })
				if i < 0 {
					t.Fatalf("%q is lost or moved in\n%s", line, first)
				}
				rest = rest[i+1:]
			}
			if _, second, _ := merge(t, entry("a", "https://two")); second != strings.ReplaceAll(first, "https://one", "https://two") {
				t.Errorf("a refresh made\n%s\nof\n%s", second, first)
			}
		})
	}
}

func TestMergeCopesWithEveryFormOfList(t *testing.T) {
	for _, before := range []string{
		"apiVersion: v1\nclusters: null\ncontexts: [] # none\nusers:\ncurrent-context: work\nkind: Config\n",
		"current-context: work\nclusters: [{name: work, cluster: {server: 'https://work'}}]\n",
		`{"current-context": "work", "users": null, "clusters": [{"name": "work", "cluster": {"server": "https://work"}}]}`,
	} {
		write(t, before)
		merge(t, entry("a", "https://one"))
		_, after, config := merge(t, entry("a", "https://two"))
		for _, kept := range []string{"https://work", "# none"} {
			if strings.Count(after, kept) != strings.Count(before, kept) || config.CurrentContext != "work" || strings.Contains(after, "https://one") {
				t.Errorf("%s\nbecame\n%s", before, after)
			}
		}
	}
}

func TestANameThatIsTakenIsNeverOverwritten(t *testing.T) {
	other := write(t, "users: [{name: davit-dev, user: {token: mine}}]")
	t.Setenv("KUBECONFIG", write(t, "")+string(filepath.ListSeparator)+other)
	if name, _, _ := merge(t, entry("a", "https://one")); name != "davit-dev-aaaaaaaa" {
		t.Errorf("next to the user's own entry: %s", name)
	}

	write(t, "")
	var names []string
	for _, id := range []string{"a", "b", "b", "a"} {
		name, _, _ := merge(t, entry(id, "https://"+id))
		names = append(names, name)
	}
	if !slices.Equal(names, []string{"davit-dev", "davit-dev-bbbbbbbb", "davit-dev-bbbbbbbb", "davit-dev"}) {
		t.Errorf("for two clusters of one name: %v", names)
	}

	var printed bytes.Buffer
	err := kubeconfig.Write(&printed, []kubeconfig.Entry{entry("a", "https://a"), entry("b", "https://b")})
	if config, loadErr := clientcmd.Load(printed.Bytes()); errors.Join(err, loadErr) != nil || len(config.Contexts) != 2 || config.CurrentContext != "" {
		t.Errorf("printed %s, %v", &printed, errors.Join(err, loadErr))
	}
}

func TestARefreshKeepsTheContextsNamespace(t *testing.T) {
	write(t, "")
	_, text, _ := merge(t, entry("a", "https://one"))
	write(t, strings.Replace(text, "    user: davit-dev\n", "    user: davit-dev\n    namespace: apps\n", 1))
	if name, after, config := merge(t, entry("a", "https://two")); config.Contexts[name].Namespace != "apps" {
		t.Errorf("got\n%s", after)
	}
}

func TestMergeKeepsLinksAndPermissions(t *testing.T) {
	path := write(t, byHand)
	if err := errors.Join(os.Chmod(path, 0o640), os.Symlink(path, path+"-link")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path+"-link")
	merge(t, entry("a", "https://one"))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o640 || info.Size() == int64(len(byHand)) {
		t.Errorf("behind the link: %v, %v", info, err)
	}

	path = filepath.Join(t.TempDir(), ".kube", "config")
	t.Setenv("KUBECONFIG", path)
	name, _, config := merge(t, entry("a", "https://one"))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || config.CurrentContext != name {
		t.Errorf("a new file: %v, %v, current context %q", info, err, config.CurrentContext)
	}
}

func TestABrokenKubeconfigIsLeftAlone(t *testing.T) {
	path := write(t, "clusters: [")
	_, err := kubeconfig.Merge([]kubeconfig.Entry{entry("a", "https://one")})
	if text, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "repair your kubeconfig") || string(text) != "clusters: [" {
		t.Errorf("got %v and %q", err, text)
	}
}
