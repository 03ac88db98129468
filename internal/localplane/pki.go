package localplane

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
)

// Names of files under pki.
const (
	clusterCA   = "ca"
	etcdCA      = "etcd-ca"
	etcdClient  = "etcd-client"
	tokenSigner = "service-account"
)

// MastersGroup has every right, whatever becomes of the cluster's RBAC objects.
const MastersGroup = "system:masters"

const year = 365 * 24 * time.Hour

// KeyPair is a certificate and its key, in PEM.
type KeyPair struct{ Cert, Key []byte }

// Authority is a certificate authority. Issuing from it writes nothing.
type Authority struct {
	pair KeyPair
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// Prepare makes cfg.Dir private and fills it with keys, and returns the cluster's CA. Start calls it too;
// calling it first tells the CA before the plane runs. A CA that is there is kept.
func Prepare(cfg Config) (*Authority, error) {
	for _, dir := range []string{pathIn(cfg.Dir, "pki"), logDir(cfg.Dir)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	if err := os.Chmod(cfg.Dir, 0o700); err != nil {
		return nil, err
	}
	ca, err := LoadAuthority(cfg.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		ca, err = createAuthority(cfg.Dir)
	}
	if err != nil {
		return nil, err
	}
	serving, err := ca.Server()
	if err != nil {
		return nil, err
	}
	return ca, serving.write(cfg.Dir, apiServer)
}

// createAuthority writes the CA's certificate last, so that its presence proves the lasting keys whole.
func createAuthority(dir string) (*Authority, error) {
	_, signer, err := newKey()
	if err != nil {
		return nil, err
	}
	if err := WriteFile(keyFile(dir, tokenSigner), signer); err != nil {
		return nil, err
	}
	ca, err := newAuthority("davit-local")
	if err != nil {
		return nil, err
	}
	return ca, ca.pair.write(dir, clusterCA)
}

// LoadAuthority reads the cluster's CA from a prepared folder. Otherwise the error is fs.ErrNotExist.
func LoadAuthority(dir string) (*Authority, error) {
	cert, certErr := os.ReadFile(certFile(dir, clusterCA))
	key, keyErr := os.ReadFile(keyFile(dir, clusterCA))
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	ca, err := parseAuthority(KeyPair{Cert: cert, Key: key})
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", certFile(dir, clusterCA), err)
	}
	return ca, nil
}

func newAuthority(name string) (*Authority, error) {
	pair, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotAfter:              time.Now().Add(10 * year),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return parseAuthority(pair)
}

func parseAuthority(pair KeyPair) (*Authority, error) {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	return &Authority{pair: pair, cert: parsed.Leaf, key: parsed.PrivateKey}, nil
}

// CertPEM is the certificate that clients trust.
func (a *Authority) CertPEM() []byte { return a.pair.Cert }

// Expiry is when the CA, and with it the cluster's own certificates, stops being valid.
func (a *Authority) Expiry() time.Time { return a.cert.NotAfter }

// Client issues a certificate that the API server takes as user, a member of groups.
func (a *Authority) Client(user string, groups []string, life time.Duration) (KeyPair, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		NotAfter:    time.Now().Add(life),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, a)
}

// Server issues a serving certificate for loopback.
func (a *Authority) Server() (KeyPair, error) {
	return issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		NotAfter:    a.Expiry(),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(loopback), net.IPv6loopback},
	}, a)
}

// Admin returns a client configuration with every right on the API server at endpoint, and no client-side rate limit.
func (a *Authority) Admin(endpoint string) (*rest.Config, error) {
	pair, err := a.Client("davit-admin", []string{MastersGroup}, time.Until(a.Expiry()))
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host:            endpoint,
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: a.CertPEM(), CertData: pair.Cert, KeyData: pair.Key},
	}, nil
}

// ServerTLS returns the settings of a TLS listener on loopback that the CA's clients trust.
func (a *Authority) ServerTLS() (*tls.Config, error) {
	pair, err := a.Server()
	if err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{cert}}, nil
}

// issue signs template with a new key inside. Without a signer the certificate signs itself.
func issue(template *x509.Certificate, signer *Authority) (KeyPair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return KeyPair{}, err
	}
	if signer == nil {
		signer = &Authority{cert: template, key: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour) // a laptop's clock can step back
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, signer.cert, key.Public(), signer.key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("issuing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	return KeyPair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, nil
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), nil
}

func (k KeyPair) write(dir, name string) error {
	if err := WriteFile(keyFile(dir, name), k.Key); err != nil {
		return err
	}
	return WriteFile(certFile(dir, name), k.Cert)
}
