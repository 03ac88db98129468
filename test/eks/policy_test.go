package eks

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"davit.dev/davit/test/conformance"
	"davit.dev/davit/test/harness"
	"davit.dev/davit/test/sim"
)

// demanded is what EKS asks of a caller beyond the call itself, and the simulator does not check.
var demanded = map[string][]string{
	"eks:CreateCluster":             {"iam:CreateServiceLinkedRole"},
	"eks:AssociateEncryptionConfig": {"kms:DescribeKey", "kms:CreateGrant"},
	"eks:CreateNodegroup":           {"iam:CreateServiceLinkedRole", "iam:GetRole", "iam:ListAttachedRolePolicies", "ec2:DescribeSubnets", "ec2:RunInstances"},
}

// used holds each policy's name and action that a call of Davit's needed.
var used sync.Map

func policyDocument(tb testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "iam", "eks-"+name+".json"))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func policyActions(tb testing.TB, name string) (actions []string) {
	var policy struct{ Statement []struct{ Action []string } }
	if err := json.Unmarshal([]byte(policyDocument(tb, name)), &policy); err != nil {
		tb.Fatal(err)
	}
	for _, statement := range policy.Statement {
		actions = append(actions, statement.Action...)
	}
	return actions
}

// checkCalls fails on a call that the documented policies would deny to this command.
func checkCalls(tb testing.TB, command string, calls []sim.Call) {
	policy, allowed := "plan", policyActions(tb, "plan")
	if slices.Contains([]string{"apply", "destroy", "unlock"}, command) {
		policy, allowed = "apply", append(allowed, policyActions(tb, "apply")...)
	}
	for _, call := range calls {
		// Anyone may ask who they are, and assuming a role is up to the identity before it.
		if call.Service == "sts" {
			continue
		}
		for _, action := range slices.Concat([]string{call.Action}, call.Implied, demanded[call.Action]) {
			if used.Store(policy+" "+action, true); !slices.Contains(allowed, action) {
				tb.Errorf("davit %s needs %s, which docs/iam/eks-%s.json lacks", command, action, policy)
			}
		}
	}
}

func TestDocumentedPoliciesAllowNothingUnneeded(t *testing.T) {
	if !conformance.Slow || flag.Lookup("test.run").Value.String() != "" {
		t.Skip("it judges the calls of all other tests, the slow ones too; run make test-slow")
	}
	// A parallel test starts when all others have ended.
	t.Parallel()
	for _, policy := range []string{"plan", "apply"} {
		for _, action := range policyActions(t, policy) {
			if _, needed := used.Load(policy + " " + action); !needed {
				t.Errorf("docs/iam/eks-%s.json allows %s, which no %[1]s needed", policy, action)
			}
		}
	}
}
