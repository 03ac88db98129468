package eks

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/aws"
)

func TestTokensRefreshInsideOneClient(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(w, base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer k8s-aws-v1."))))
	}))
	defer server.Close()
	var key string
	config := sdk.Config{Region: "eu-central-1", BaseEndpoint: &server.URL, Credentials: sdk.CredentialsProviderFunc(func(context.Context) (sdk.Credentials, error) {
		return sdk.Credentials{AccessKeyID: key, SecretAccessKey: "secret"}, nil
	})}
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	c := &cluster{
		Cluster: &aws.Cluster{Account: &aws.Account{Config: config}}, name: "prod",
		live: &types.Cluster{Endpoint: &server.URL, CertificateAuthority: &types.Certificate{Data: &ca}},
	}
	access, err := c.RESTConfig(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(access)
	if err != nil {
		t.Fatal(err)
	}
	for _, key = range []string{"FIRSTSESSION", "SECONDSESSION"} {
		reply, err := client.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		signed, _ := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		if !strings.Contains(string(signed), "X-Amz-Credential="+key) || !strings.Contains(string(signed), "x-k8s-aws-id") {
			t.Errorf("the token is not signed by %s for the cluster: %s", key, signed)
		}
	}
}
