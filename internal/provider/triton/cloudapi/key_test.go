package cloudapi_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/provider/triton/cloudapi"
	"davit.dev/davit/test/sim/core"
	"davit.dev/davit/test/sim/triton"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func startAgent(t *testing.T) agent.Agent {
	keys, socket := agent.NewKeyring(), filepath.Join(t.TempDir(), "agent")
	listener, err := net.Listen("unix", socket)
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	t.Setenv("SSH_AUTH_SOCK", socket)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = agent.ServeAgent(keys, conn), conn.Close() }()
		}
	}()
	return keys
}

func TestEveryKindOfKeySignsRequestsAndCertificates(t *testing.T) {
	for _, name := range []string{"TRITON_PROFILE", "TRITON_KEY_MATERIAL", "SDC_KEY_MATERIAL"} {
		t.Setenv(name, "")
	}
	cloud, err := triton.Start(core.NewControl(core.Options{}), triton.Config{})
	check(t, err)
	defer cloud.Close()
	held := startAgent(t)
	rsaKey, rsaErr := rsa.GenerateKey(rand.Reader, 2048)
	curveKey, curveErr := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	_, edKey, edErr := ed25519.GenerateKey(rand.Reader)
	check(t, rsaErr, curveErr, edErr)
	for _, key := range []crypto.Signer{rsaKey, curveKey, edKey} {
		public, publicErr := ssh.NewPublicKey(key.Public())
		block, err := ssh.MarshalPrivateKey(key, "")
		check(t, publicErr, err, held.Add(agent.AddedKey{PrivateKey: key}))
		cloud.AddKey("ops", public)
		for _, settings := range []cloudapi.Settings{{Key: string(pem.EncodeToMemory(block))}, {KeyID: ssh.FingerprintSHA256(public)}} {
			settings.URL, settings.Account, settings.User = cloud.URL(), triton.Account, "ops"
			client, err := cloudapi.New(settings)
			check(t, err)
			_, err = cloudapi.Get[cloudapi.Account](t.Context(), client, "")
			_, vouchErr := kubeadm.Vouch("cluster", "ops", client.Key.Signer)
			check(t, err, vouchErr)
			client.Settings.User = ""
			if _, err := cloudapi.Get[cloudapi.Account](t.Context(), client, ""); !cloudapi.HasStatus(err, 401) {
				t.Errorf("a sub-user's %s key passed for the account's: %v", public.Type(), err)
			}
		}
	}
}

func TestPlainHTTPIsRefusedOffLoopback(t *testing.T) {
	t.Setenv("TRITON_PROFILE", "")
	if _, err := cloudapi.New(cloudapi.Settings{URL: "http://cloudapi.test", Account: "acme", Key: "unread"}); err == nil || !strings.Contains(err.Error(), "use https") {
		t.Errorf("got %v", err)
	}
}
