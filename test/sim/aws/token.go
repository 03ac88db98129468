package aws

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"davit.dev/davit/test/sim/aws/eks"
	"davit.dev/davit/test/sim/aws/wire"
)

const (
	clusterHeader = "x-k8s-aws-id"
	// The URL claims 60 seconds, but STS honours a presigned call for 15 minutes.
	tokenLife = 15 * time.Minute
	clockSkew = 5 * time.Minute
)

// verifyToken checks the presigned GetCallerIdentity URL in a token as STS would,
// with the cluster's name in the signed header. It never requests that URL.
func (c *Cloud) verifyToken(token, cluster string) (wire.Caller, error) {
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, eks.TokenPrefix))
	if err != nil {
		return wire.Caller{}, fmt.Errorf("the token is not unpadded base64url: %w", err)
	}
	presigned, err := url.Parse(string(raw))
	if err != nil {
		return wire.Caller{}, errors.New("the token holds no URL")
	}
	params := presigned.Query()
	signed, _ := parseScope(params.Get("X-Amz-Credential"))
	key, known := c.credential(signed.key)
	signedAt, badDate := time.Parse("20060102T150405Z", params.Get("X-Amz-Date"))
	expires, badExpiry := strconv.Atoi(params.Get("X-Amz-Expires"))
	switch {
	case params.Get("Action") != "GetCallerIdentity" || signed.service != "sts":
		err = errors.New("the token is not a presigned STS GetCallerIdentity call")
	case !slices.Contains(strings.Split(params.Get("X-Amz-SignedHeaders"), ";"), clusterHeader):
		err = errors.New("the token does not sign the header " + clusterHeader)
	case badExpiry != nil || expires < 0 || expires > int(tokenLife.Seconds()):
		err = errors.New("the token needs an X-Amz-Expires between 0 and 900")
	case badDate != nil || time.Since(signedAt) > tokenLife || time.Until(signedAt) > clockSkew:
		err = errors.New("the token has expired")
	case !known || params.Get("X-Amz-Security-Token") != key.sessionToken:
		err = errors.New("the token's credentials are unknown")
	case !hmac.Equal([]byte(params.Get("X-Amz-Signature")), []byte(signature(presigned, cluster, key.secret))):
		err = errors.New("the token's signature does not match; it may be for another cluster")
	}
	return key.caller, err
}

// signature is Signature Version 4 of a presigned GET with no body.
func signature(presigned *url.URL, cluster, secret string) string {
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return hex.EncodeToString(sum[:])
	}
	params := presigned.Query()
	params.Del("X-Amz-Signature")
	canonical := strings.Join([]string{
		http.MethodGet,
		"/" + strings.TrimPrefix(presigned.EscapedPath(), "/"),
		strings.ReplaceAll(params.Encode(), "+", "%20"),
		"host:" + presigned.Host + "\n" + clusterHeader + ":" + cluster + "\n",
		params.Get("X-Amz-SignedHeaders"),
		digest(""),
	}, "\n")
	_, credentialScope, _ := strings.Cut(params.Get("X-Amz-Credential"), "/")
	toSign := strings.Join([]string{"AWS4-HMAC-SHA256", params.Get("X-Amz-Date"), credentialScope, digest(canonical)}, "\n")

	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(credentialScope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		_, _ = mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key)
}
