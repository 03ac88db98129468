package operator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/internal/cli/kubeconfig"
	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/mark"
)

// kubeconfigKey is where Flux and Cluster API's users look.
const kubeconfigKey = "value"

// publishKubeconfig keeps a Secret whose reader signs in as themselves, through davit on their PATH. A token in it
// would be the operator's or the ProviderConfig's, and would have to be written again every few minutes.
func (p *pass) publishKubeconfig(ctx context.Context, planned *fleet.Planned) error {
	if !planned.Observed.Serving || p.object.GetDeletionTimestamp() != nil {
		return nil
	}
	cluster, user, err := planned.Observed.Access.Kubeconfig(ctx, "davit")
	if err != nil {
		return err
	}
	if user.Exec == nil {
		return errors.New("this provider's kubeconfig would hold a credential, so the operator stores none; run davit kubeconfig")
	}
	c := planned.Input.Cluster
	cluster.ProxyURL = cmp.Or(cluster.ProxyURL, c.Spec.API.ProxyURL)
	var text bytes.Buffer
	entry := kubeconfig.Entry{Name: c.Name, ID: mark.Hash(20, planned.Account, mark.Of(c).ID()), Cluster: cluster, User: &clientcmdapi.AuthInfo{Exec: user.Exec}}
	if err := kubeconfig.Write(&text, []kubeconfig.Entry{entry}); err != nil {
		return err
	}
	name := p.key.Name + "-kubeconfig"
	if err := p.storeSecret(ctx, name, text.Bytes()); err != nil {
		return fmt.Errorf("writing the kubeconfig to the Secret %s: %w", name, err)
	}
	p.status.KubeconfigSecret = name
	return nil
}

func (p *pass) storeSecret(ctx context.Context, name string, value []byte) error {
	owner := *metav1.NewControllerRef(p.object, p.key.kind.GroupVersionKind)
	owner.BlockOwnerDeletion = nil
	secret := &corev1.Secret{}
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: name}, secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	before := secret.DeepCopy()
	secret.Namespace, secret.Name = p.key.Namespace, name
	secret.OwnerReferences, secret.Data = []metav1.OwnerReference{owner}, map[string][]byte{kubeconfigKey: value}
	// An earlier object of this name had another UID, and its Secret may not have been collected yet.
	switch was := metav1.GetControllerOf(before); {
	case before.UID == "":
		return p.client.Create(ctx, secret)
	case was == nil || was.APIVersion != owner.APIVersion || was.Kind != owner.Kind || was.Name != owner.Name:
		return errors.New("something else made a Secret of that name; delete or rename it")
	case was.UID == owner.UID && bytes.Equal(before.Data[kubeconfigKey], value):
		return nil
	}
	return p.client.Patch(ctx, secret, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
