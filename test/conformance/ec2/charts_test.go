package ec2

import (
	"regexp"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/test/conformance"
	cloud "davit.dev/davit/test/eks"
)

func TestExternalSNATHasThreeStates(t *testing.T) {
	w := conformance.NewWorld(t, cloud.Fresh(t), base)
	w.Cluster.Spec.Network.PodCIDR = "100.64.0.0/16"
	setting := regexp.MustCompile(`EXTERNALSNAT",\s*"from": null,\s*"to": "(\w+)"`)
	for want, given := range map[string]*bool{"": nil, "true": new(true), "false": new(false)} {
		w.Cluster.Spec.EC2 = v1alpha1.EC2{ExternalSNAT: given}
		plan, got := w.Plan(), ""
		if match := setting.FindStringSubmatch(plan.JSON); match != nil {
			got = match[1]
		}
		if got != want {
			t.Errorf("the VPC CNI gets %q, want %q:\n%s", got, want, plan.JSON)
		}
		w.Contains(plan.JSON, "Subnet/pods-eu-central-1a", "aws-cloud-controller-manager", "aws-ebs-csi-driver")
	}
}
