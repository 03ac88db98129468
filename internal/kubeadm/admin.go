package kubeadm

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/internal/mark"
)

// Admin is a public key whose holder may sign in as an administrator.
type Admin struct {
	// Name is what plans show. It changes with the key.
	Name string
	Key  crypto.PublicKey
}

func adminNames(admins []Admin) []string {
	names := make([]string, len(admins))
	for i, admin := range admins {
		names[i] = admin.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// anchor makes an admin's key an authority for the clients of one cluster. Its subject holds the cluster's id,
// so a certificate for one cluster opens no other that trusts the same key.
func anchor(cluster string, key crypto.PublicKey) (*x509.Certificate, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: "davit " + cluster + " " + mark.Hash(16, string(der))},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign, PublicKey: key,
	}, nil
}

// anchors returns what the API server adds to its client authorities. Nobody checks the signature of a trust anchor,
// so a key that is thrown away signs them, and Davit needs only the admins' public keys.
func anchors(cluster string, admins []Admin) (string, error) {
	_, signer, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, admin := range admins {
		template, err := anchor(cluster, admin.Key)
		var der []byte
		if err == nil {
			der, err = x509.CreateCertificate(rand.Reader, template, &x509.Certificate{Subject: template.Subject}, admin.Key, signer)
		}
		if err != nil {
			return "", fmt.Errorf("the key %s: %w", admin.Name, err)
		}
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return text.String(), nil
}

// Credential is a client certificate and its key, in PEM.
type Credential struct {
	Certificate, Key []byte
	Expires          time.Time
}

const (
	credentialLife = time.Hour
	// clockSkew is how far the API server's clock may lag.
	clockSkew = 5 * time.Minute
	// adminGroup is bound to cluster-admin by kubeadm.
	adminGroup = "kubeadm:cluster-admins"
)

// Vouch has an admin's key certify a new one for an hour. It calls nothing.
func Vouch(cluster, user string, admin crypto.Signer) (Credential, error) {
	parent, err := anchor(cluster, admin.Public())
	if err != nil {
		return Credential{}, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Credential{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: user, Organization: []string{adminGroup}},
		NotBefore: time.Now().Add(-clockSkew), NotAfter: time.Now().Add(credentialLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), admin)
	if err != nil {
		return Credential{}, fmt.Errorf("signing a client certificate: %w", err)
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return Credential{
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
		Expires:     template.NotAfter,
	}, err
}
