package localplane

import (
	"net/netip"
	"testing"
)

func TestPodAddressesAreUniqueAndComeBack(t *testing.T) {
	a := newAddresses(netip.MustParsePrefix("10.0.0.0/30"))
	a.keep("old", "10.0.0.2")
	expect := func(pod, want string) {
		t.Helper()
		if got, err := a.assign(pod); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", pod, got, err, want)
		}
	}
	expect("a", "10.0.0.1")
	expect("b", "10.0.0.3")
	expect("old", "10.0.0.2")
	expect("c", "")
	a.release("old")
	expect("c", "10.0.0.2")
}
