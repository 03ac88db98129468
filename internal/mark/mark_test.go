package mark

import (
	"maps"
	"regexp"
	"testing"

	"pgregory.net/rapid"
)

// The values below are in clouds already. If this test fails, no release can find its clusters.
func TestFormatOneNeverChanges(t *testing.T) {
	got := Identity{"eks", "eu-central-1", "platform", "prod"}.Tags("Network/prod")
	want := map[string]string{"davit-id": "dvfzpg4vj5jtnukcthw5", "davit-cluster": "prod", "davit-owner": "platform", "davit-format": "1", "davit-resource": "Network/prod"}
	if !maps.Equal(got, want) {
		t.Errorf("the mark is %v", got)
	}
	if owned := Own("team", "env"); owned != "w5zutpzkfsfu" || !owned.Has("env") || owned.Has("cost") {
		t.Errorf("the record is %s", owned)
	}
	if CheckFormat("2") == nil {
		t.Error("a later format is accepted")
	}
}

func TestNamesAreLegalAndApart(t *testing.T) {
	illegal := regexp.MustCompile(`[^a-z0-9-]`)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`a[aA._-]{0,20}`), 2, 2, rapid.ID).Draw(t, "names")
		a, b := Name(names[0], 12, illegal), Name(names[1], 12, illegal)
		if a == b || len(a) > 12 || illegal.MatchString(a) {
			t.Fatalf("%q became %q and %q", names, a, b)
		}
	})
}
