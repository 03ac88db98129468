package local

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/fleet"
	"davit.dev/davit/internal/lease"
	"davit.dev/davit/internal/localplane"
	"davit.dev/davit/internal/provider"
)

func TestTheStarterIsValid(t *testing.T) {
	starter := New().Starter("007", "true")
	c := parse(t, starter)
	check(t, fleet.New(New()).Validate(c).Err())
	if c.Name != "007" || c.Owner() != "true" || !strings.Contains(starter, "simulated") {
		t.Errorf("the starter is\n%s", starter)
	}
}

func TestWhatCannotBeHonouredIsRefusedWithARemedy(t *testing.T) {
	for _, test := range []struct{ spec, path, remedy string }{
		{`{region: eu-central-1, nodePools: [{name: a}]}`, "spec.region", "this machine"},
		{`{network: {cidr: 10.0.0.0/16}, nodePools: [{name: a}]}`, "spec.network.cidr", "network.podCIDR"},
		{`{network: {serviceCIDR: 10.0.0.0/8}, nodePools: [{name: a}]}`, "spec.network.serviceCIDR", "/12 to /28"},
		{`{access: {grants: [{principal: me, role: view}]}, nodePools: [{name: a}]}`, "spec.access", "kubectl --as"},
		{`{nodePools: [{name: a, instanceTypes: [m7i.large]}]}`, "spec.nodePools[0].instanceTypes", "use size"},
		{`{nodePools: [{name: a, taints: [{key: node.kubernetes.io/not-ready}]}]}`, "spec.nodePools[0].taints[0].key", "of your own"},
		{`{nodePools: [{name: a, count: 501}]}`, "spec.nodePools", "at most 500"},
		{`{}`, "spec.nodePools", "add a pool"},
	} {
		problems := New().Validate(parse(t, "spec: "+test.spec))
		if len(problems) != 1 || problems[0].Path != v1alpha1.Path(test.path) || !strings.Contains(problems[0].Message, test.remedy) {
			t.Errorf("%s: got %v", test.spec, problems)
		}
	}
}

func TestVersionsAreAFloorAndClimbOneMinorAtATime(t *testing.T) {
	newHarness(t)
	if _, err := versionHops(t.Context(), controlPlane{version: "1.32.3", state: stopped}, ""); err == nil || !strings.Contains(err.Error(), "cannot skip 1.33") {
		t.Errorf("with programs two minors ahead: %v", err)
	}
	t.Setenv("DAVIT_KUBERNETES_BIN", "")
	for _, test := range []struct {
		live  controlPlane
		floor string
		want  []string
	}{
		{controlPlane{}, "", []string{"1.34.3"}},
		{controlPlane{}, "V1.33", []string{"1.33.4"}},
		{controlPlane{version: "1.32.3", state: running}, "", nil},
		{controlPlane{version: "1.34.3", state: running}, "1.30", nil},
		{controlPlane{version: "1.33.4", state: stopped}, "1.32", []string{"1.33.4"}},
		{controlPlane{version: "1.32.3", state: running}, "1.34", []string{"1.33.4", "1.34.3"}},
	} {
		if got, err := versionHops(t.Context(), test.live, test.floor); err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%+v to %q: got %v, %v", test.live, test.floor, got, err)
		}
	}
}

func TestADefaultRangeAvoidsTheUsers(t *testing.T) {
	if got := rangeApartFrom("10.0.0.0/8", localplane.DefaultServiceCIDR); got != "172.20.0.0/16" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAMarkedFolderIsTouched(t *testing.T) {
	h := newHarness(t)
	check(t, os.MkdirAll(h.folder.path, 0o700))
	h.expect(provider.Apply, creation...)
	h.apply(provider.Destroy, "delete ControlPlane/dev")
	h.expectNothingLeft()

	check(t, os.MkdirAll(h.folder.path, 0o700))
	for _, test := range []struct{ file, content, want string }{
		{"notes.txt", "mine", "leaves it alone"},
		{recordFile, `{"format":"1","owner":"other","name":"dev"}`, "cluster dev of other"},
		{recordFile, `{"format":"2","pools":{}}`, "upgrade Davit"},
		{recordFile, `{"form`, "is damaged"},
	} {
		check(t, os.WriteFile(h.folder.file(test.file), []byte(test.content), 0o600))
		if _, err := h.plan(provider.Destroy); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %s: %v", test.content, err)
		}
	}
}

func TestAFailedStartSaysWhyAndCanBeDestroyed(t *testing.T) {
	h := newHarness(t)
	broken := t.TempDir()
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		script := "#!/bin/sh\n[ \"$1\" = --version ] && exec echo Kubernetes v1.34.3\necho out of luck >&2\nexit 1\n"
		check(t, os.WriteFile(broken+"/"+program, []byte(script), 0o700))
	}
	t.Setenv("DAVIT_KUBERNETES_BIN", broken)
	_, err := h.fleet.Apply(t.Context(), h.expect(provider.Apply, creation...), fleet.ApplyOptions{})
	if err == nil || !strings.Contains(err.Error(), "out of luck") {
		t.Errorf("got %v", err)
	}
	h.apply(provider.Destroy, "delete ControlPlane/dev")
	h.expectNothingLeft()
}

func TestALeaseHasOneHolder(t *testing.T) {
	store, ctx := leases{t.TempDir()}, t.Context()
	var winners atomic.Int32
	var racers sync.WaitGroup
	for _, nonce := range strings.Split("ABCDEFGH", "") {
		racers.Go(func() {
			if _, err := store.Create(ctx, "c", lease.Record{Nonce: nonce}); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, lease.ErrHeld) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if winners.Load() != 1 {
		t.Fatalf("%d took the lease", winners.Load())
	}
	held, other := *must(store.Read(ctx, "c")), lease.Record{Handle: "other"}
	check(t, store.Delete(ctx, "c", other))
	check(t, store.Renew(ctx, "c", held))
	check(t, store.Delete(ctx, "c", held))
	if err := store.Renew(ctx, "c", held); !errors.Is(err, lease.ErrLost) {
		t.Errorf("renewing a broken lease: %v", err)
	}
}
