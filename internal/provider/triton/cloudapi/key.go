package cloudapi

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/asn1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Key is an SSH key that signs requests.
type Key struct {
	Signer crypto.Signer
	// Fingerprint is the MD5 one, by which Triton knows a key.
	Fingerprint string
}

// LoadKey reads the settings' key, or finds the one with their KeyID in the SSH agent or in ~/.ssh.
func LoadKey(s Settings) (Key, error) {
	if s.Key != "" {
		return parseKey([]byte(s.Key))
	}
	if s.KeyID == "" {
		return Key{}, errors.New("there is no key for Triton; set TRITON_KEY_ID or TRITON_KEY_MATERIAL, or give credentials in a ProviderConfig")
	}
	for _, public := range agentKeys() {
		if plain, ok := PublicKey(public); ok && hasID(public, s.KeyID) {
			return Key{agentSigner{public, plain}, ssh.FingerprintLegacyMD5(public)}, nil
		}
	}
	home, _ := os.UserHomeDir()
	paths, _ := filepath.Glob(filepath.Join(home, ".ssh", "*.pub"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil && hasID(public, s.KeyID) {
			private, err := os.ReadFile(strings.TrimSuffix(path, ".pub"))
			if err != nil {
				return Key{}, err
			}
			return parseKey(private)
		}
	}
	return Key{}, fmt.Errorf("the key %s is neither in the SSH agent nor in ~/.ssh; add it with ssh-add, or set TRITON_KEY_MATERIAL", s.KeyID)
}

func hasID(public ssh.PublicKey, id string) bool {
	return strings.TrimPrefix(id, "MD5:") == ssh.FingerprintLegacyMD5(public) || id == ssh.FingerprintSHA256(public)
}

// PublicKey returns an SSH key as a plain one, if it is an RSA, ECDSA or Ed25519 key that can sign anything.
func PublicKey(public ssh.PublicKey) (crypto.PublicKey, bool) {
	parsed, _ := ssh.ParsePublicKey(public.Marshal())
	plain, ok := parsed.(ssh.CryptoPublicKey)
	if kind := public.Type(); !ok || kind != ssh.KeyAlgoRSA && kind != ssh.KeyAlgoED25519 && !strings.HasPrefix(kind, "ecdsa-sha2-") {
		return nil, false
	}
	return plain.CryptoPublicKey(), true
}

func parseKey(text []byte) (Key, error) {
	parsed, err := ssh.ParseRawPrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return Key{}, errors.New("the key for Triton has a passphrase; add it to the SSH agent, and name it in TRITON_KEY_ID only")
	}
	if pointer, ok := parsed.(*ed25519.PrivateKey); ok {
		parsed = *pointer
	}
	signer, ok := parsed.(crypto.Signer)
	if err != nil || !ok {
		return Key{}, errors.New("the key for Triton is not a private RSA, ECDSA or Ed25519 key; give the file without .pub")
	}
	public, err := ssh.NewPublicKey(signer.Public())
	if err != nil {
		return Key{}, err
	}
	return Key{signer, ssh.FingerprintLegacyMD5(public)}, nil
}

// authorization signs a Date header.
func (k Key) authorization(s Settings, date string) (string, error) {
	algorithm, hash := "ed25519-sha512", crypto.Hash(0)
	switch public := k.Signer.Public().(type) {
	case *rsa.PublicKey:
		algorithm, hash = "rsa-sha256", crypto.SHA256
	case *ecdsa.PublicKey:
		hash = map[int]crypto.Hash{256: crypto.SHA256, 384: crypto.SHA384, 521: crypto.SHA512}[public.Params().BitSize]
		algorithm = fmt.Sprint("ecdsa-sha", hash.Size()*8)
	}
	signature, err := crypto.SignMessage(k.Signer, rand.Reader, []byte("date: "+date), hash)
	if err != nil {
		return "", fmt.Errorf("signing with the key %s: %w", k.Fingerprint, err)
	}
	owner := s.Account
	if s.User != "" {
		owner += "/users/" + s.User
	}
	return fmt.Sprintf(`Signature keyId="/%s/keys/%s",algorithm="%s",headers="date",signature="%s"`,
		owner, k.Fingerprint, algorithm, base64.StdEncoding.EncodeToString(signature)), nil
}

func withAgent[T any](use func(agent.ExtendedAgent) (T, error)) (T, error) {
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return *new(T), fmt.Errorf("reaching the SSH agent: %w", err)
	}
	defer func() { _ = conn.Close() }()
	return use(agent.NewClient(conn))
}

func agentKeys() []*agent.Key {
	keys, _ := withAgent(agent.ExtendedAgent.List) // No agent holds no keys.
	return keys
}

// agentSigner signs whole messages, since an agent takes no digest.
type agentSigner struct {
	key    ssh.PublicKey
	public crypto.PublicKey
}

func (a agentSigner) Public() crypto.PublicKey { return a.public }

func (agentSigner) Sign(io.Reader, []byte, crypto.SignerOpts) ([]byte, error) {
	return nil, errors.New("an SSH agent cannot sign a digest")
}

// SignMessage uses SHA-256 for RSA and the curve's own hash for ECDSA, as requests and certificates both do.
func (a agentSigner) SignMessage(_ io.Reader, message []byte, _ crypto.SignerOpts) ([]byte, error) {
	var flags agent.SignatureFlags
	if a.key.Type() == ssh.KeyAlgoRSA {
		flags = agent.SignatureFlagRsaSha256
	}
	signature, err := withAgent(func(keys agent.ExtendedAgent) (*ssh.Signature, error) {
		return keys.SignWithFlags(a.key, message, flags)
	})
	if err != nil {
		return nil, err
	}
	if _, curve := a.public.(*ecdsa.PublicKey); !curve {
		return signature.Blob, nil
	}
	var pair struct{ R, S *big.Int }
	if err := ssh.Unmarshal(signature.Blob, &pair); err != nil {
		return nil, err
	}
	return asn1.Marshal(pair)
}
