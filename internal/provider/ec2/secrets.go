package ec2

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strconv"
	"strings"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/aws"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider"
)

const (
	// tagKeyName names the admin key in plans. A key that takes the place of a deleted one has the next number.
	tagKeyName    = v1alpha1.MarkPrefix + "key"
	keyNamePrefix = "admin secret "
)

// addSecrets adds the secret that the control plane keeps its keys in, and the one whose readers are administrators.
// The admin's Key is filled in by the time that the control plane needs it.
func (c *cluster) addSecrets(ctx context.Context) ([]kubeadm.Admin, error) {
	key := func(ctx context.Context) (crypto.Signer, error) { return adminKey(ctx, c.Account, c.ID) }
	who, err := c.CallerSince(ctx, c.Since)
	c.kube.Login.User, c.kube.Login.Key = who.Identity, key
	c.kube.Login.TokenArgs = append(c.TokenArgs(c.Identity.Name), "--owner="+c.Identity.Owner)
	if !c.wanted {
		// With the role goes the record that the cluster exists, so it outlasts the secrets.
		c.AddSecret(c.keys, nil, aws.RoleKey(purposePlane))
		c.AddSecret(c.admin, nil, aws.RoleKey(purposePlane))
		return nil, err
	}
	trusted := strings.Join(c.kube.Record.Admins, "")
	admins := []kubeadm.Admin{{Name: c.admin.Tags[tagKeyName]}}
	if c.admin.ID == "" {
		last, _ := strconv.Atoi(strings.TrimPrefix(trusted, keyNamePrefix))
		admins[0].Name = keyNamePrefix + strconv.Itoa(last+1)
	}
	load := func(ctx context.Context) error {
		signer, err := key(ctx)
		if err == nil {
			admins[0].Key = signer.Public()
		}
		return err
	}
	if err == nil && c.admin.ID != "" && admins[0].Name != trusted {
		err = load(ctx)
	}
	c.AddSecret(c.keys, &aws.SecretSpec{}, aws.RoleKey(purposePlane))
	c.AddSecret(c.admin, &aws.SecretSpec{Record: map[string]string{tagKeyName: admins[0].Name}, Value: newAdminKey, Made: load}, aws.RoleKey(purposePlane))
	return admins, err
}

func newAdminKey() (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})), err
}

func adminKey(ctx context.Context, account *aws.Account, cluster string) (crypto.Signer, error) {
	name := aws.SecretName(cluster, purposeAdmin)
	text, err := account.SecretValue(ctx, name)
	if err != nil {
		return nil, aws.Explain(err)
	}
	if block, _ := pem.Decode([]byte(text)); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("secret %s holds no key; delete it for good, and apply to make another", name)
}

// Credential certifies the caller as an administrator for an hour. It takes the right to read the cluster's admin secret.
func Credential(ctx context.Context, scope provider.Scope, owner, name string) (kubeadm.Credential, error) {
	account, err := aws.Connect(ctx, scope)
	if err != nil {
		return kubeadm.Credential{}, err
	}
	id := mark.Identity{Provider: providerName, Region: scope.Region, Owner: owner, Name: name}.ID()
	who, err := account.Caller(ctx)
	if err != nil {
		return kubeadm.Credential{}, err
	}
	key, err := adminKey(ctx, account, id)
	if err != nil {
		return kubeadm.Credential{}, err
	}
	return kubeadm.Vouch(id, who.Identity, key)
}
