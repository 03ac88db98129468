package formats_test

import (
	"testing"

	"davit.dev/davit/internal/dialect/dialecttest"
)

// multyCase is one of upstream's files on one cloud, with the message that refuses it, if any.
type multyCase struct{ file, variable, refusal string }

func (c multyCase) run(t *testing.T) {
	t.Run(c.file+" "+c.variable, func(t *testing.T) {
		u, text := newUser(t), dialecttest.Text(t, dialecttest.Upstream(t, "corpus/multy/"+c.file))
		var flags []string
		if c.variable != "" {
			flags = []string{"--var", c.variable}
		}
		if c.refusal == "" {
			u.lives(text, func() {}, flags...)
			return
		}
		u.WritesNothing("a refused apply", func() {
			u.Contains(u.on(text, 1, append([]string{"apply", "--yes"}, flags...)...).Stderr, c.refusal)
		})
	})
}

func TestMultysExamplesApplyOrBreakARuleOfTheCloud(t *testing.T) {
	for _, c := range []multyCase{
		{"hcl-cluster.tf", "", ":18:5: default_node_pool.disk_size_gb: 10 GB is less than the node images of EKS need"},
		{"hcl-cluster.tf", "cloud=azure", ":18:5: default_node_pool.disk_size_gb: 10 does not suit AKS; use 30 to"},
		{"hcl-node-pool.tf", "", ""},
		{"hcl-node-pool.tf", "cloud=azure", ""},
	} {
		c.run(t)
	}
}

func TestTheMultyExamplePlansTheSameWhenConverted(t *testing.T) {
	u, text := newUser(t), dialecttest.Text(t, "../../examples/multy.tf")
	original := u.planID(text)
	if converted := u.planID(u.on(text, 0, "convert").Stdout); converted != original {
		t.Errorf("the plans are %s and %s", original, converted)
	}
	if elsewhere := u.planID(text, "--var-file", u.Save("x.tfvars", `location = "eu_west_1"`)); elsewhere == original {
		t.Error("--var-file changes nothing")
	}
}
