package gke

import (
	"strings"
	"testing"

	"davit.dev/davit/test/sim/core"
)

func TestAPoolThatIsWantedBackIsUncordoned(t *testing.T) {
	u := newUser(t, onePool)
	u.Apply()
	cordoned := func() string { return u.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.unschedulable}") }

	other := u.fork()
	other.Set("nodePools: [{name: spare, count: 0}]")
	u.Intercept(func(call core.Call) core.Failure {
		if strings.HasSuffix(call.Operation, "nodePools.delete") {
			return core.Denied
		}
		return core.None
	})
	other.Expect(1, "apply", "--yes", "--allow-delete")
	u.Intercept(nil)
	u.equal("the cordons", cordoned(), "true true true")

	u.Applies("update NodePool/general (cordoned)", "delete NodePool/spare")
	u.equal("the cordons", cordoned(), "")
}
