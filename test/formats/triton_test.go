package formats_test

import (
	"strings"
	"testing"

	"davit.dev/davit/internal/dialect/dialecttest"
	"davit.dev/davit/test/eks"
	"davit.dev/davit/test/sim/triton"
)

func TestTheMk8sExamplePlansTheSameWhenConverted(t *testing.T) {
	u, env := newUser(t), map[string]string{}
	for _, entry := range eks.Simulator.Triton().Env() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	// With no pool that scales, the cluster needs no sub-user.
	text := strings.NewReplacer(
		"https://cloudapi.east.example.com", env["TRITON_URL"], "acme", triton.Account, "user: kubernetes", "", "maxSize: 10", "maxSize: 0",
		"11111111-1111-4111-8111-111111111111", triton.PrivateNetwork, "22222222-2222-4222-8222-222222222222", triton.UbuntuImage,
		"33333333-3333-4333-8333-333333333333", triton.LargePackage, "44444444-4444-4444-8444-444444444444", triton.PublicNetwork,
	).Replace(dialecttest.Text(t, "../../examples/mk8s.yaml"))
	key := dialecttest.JSON(t, dialecttest.Text(t, env["TRITON_KEY_MATERIAL"]))
	secret := u.Save("secret.yaml", "{kind: secret, name: triton, type: keypair, data: {secretKey: "+key+"}}")
	u.Contains(u.on(text, 0, "plan", "-o", "json", "-f", secret).Stdout, "the mk8s location aws-us-east-2 is kept only as the tag mk8s-location")
	if original, converted := u.planID(text, "-f", secret), u.planID(u.on(text, 0, "convert").Stdout, "-f", secret); original != converted {
		t.Errorf("the plans are %s and %s", original, converted)
	}
}
