// Package kubeconfig names Davit's contexts, and adds them to a user's kubeconfig without disturbing it.
package kubeconfig

import (
	"encoding/json"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/api/v1alpha1"
)

// Entry is the way into one cluster.
type Entry struct {
	// Name is the cluster's, and ID is at least 8 letters and digits that tell it from every other cluster.
	Name, ID string
	Cluster  *clientcmdapi.Cluster
	User     *clientcmdapi.AuthInfo
}

// stamp is kept in a context's extension, so that a later merge knows which cluster the context is for.
type stamp struct {
	Cluster string `json:"cluster"`
}

func stampOf(context *clientcmdapi.Context) string {
	var s stamp
	if context != nil {
		if raw, ok := context.Extensions[v1alpha1.Group].(*runtime.Unknown); ok && json.Unmarshal(raw.Raw, &s) == nil {
			return s.Cluster
		}
	}
	return ""
}

// add puts an entry into a config, under the name that it already has there or else under a free one.
func add(config *clientcmdapi.Config, entry Entry) (string, error) {
	plain := "davit-" + entry.Name
	name := ""
	for _, candidate := range []string{plain, plain + "-" + entry.ID[:8]} {
		free := config.Contexts[candidate] == nil && config.Clusters[candidate] == nil && config.AuthInfos[candidate] == nil
		if stampOf(config.Contexts[candidate]) == entry.ID || free && name == "" {
			name = candidate
		}
	}
	if name == "" {
		return "", fmt.Errorf("the kubeconfig already uses the names %s and %[1]s-%s; remove the context, cluster and user of one", plain, entry.ID[:8])
	}
	context := config.Contexts[name]
	if context == nil {
		raw, err := json.Marshal(stamp{entry.ID})
		if err != nil {
			return "", err
		}
		context = &clientcmdapi.Context{Cluster: name, AuthInfo: name,
			Extensions: map[string]runtime.Object{v1alpha1.Group: &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}}}
	}
	config.Contexts[name], config.Clusters[name], config.AuthInfos[name] = context, entry.Cluster, entry.User
	return name, nil
}

// Write prints a kubeconfig of its own for the entries. A lone context is the current one.
func Write(w io.Writer, entries []Entry) error {
	config := clientcmdapi.NewConfig()
	for _, entry := range entries {
		name, err := add(config, entry)
		if err != nil {
			return err
		}
		if len(entries) == 1 {
			config.CurrentContext = name
		}
	}
	data, err := clientcmd.Write(*config)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
