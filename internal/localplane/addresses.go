package localplane

import (
	"fmt"
	"net/netip"
	"sync"
)

// addresses gives each pod an address of its own. Nothing routes to them.
type addresses struct {
	mu     sync.Mutex
	prefix netip.Prefix
	last   netip.Addr
	ofPod  map[string]netip.Addr
	used   map[netip.Addr]bool
}

func newAddresses(prefix netip.Prefix) *addresses {
	prefix = prefix.Masked()
	return &addresses{prefix: prefix, last: prefix.Addr(), ofPod: map[string]netip.Addr{}, used: map[netip.Addr]bool{}}
}

// keep records the address that a pod had before a restart.
func (a *addresses) keep(pod, ip string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if addr, err := netip.ParseAddr(ip); err == nil && !a.used[addr] {
		a.ofPod[pod], a.used[addr] = addr, true
	}
}

// assign returns the same address for a pod until it is released.
func (a *addresses) assign(pod string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if addr, ok := a.ofPod[pod]; ok {
		return addr.String(), nil
	}
	// Among one more candidate than there are addresses in use, one is free unless the range is full.
	for range len(a.used) + 1 {
		if a.last = a.last.Next(); !a.prefix.Contains(a.last) {
			a.last = a.prefix.Addr().Next()
		}
		if !a.used[a.last] {
			a.ofPod[pod], a.used[a.last] = a.last, true
			return a.last.String(), nil
		}
	}
	return "", fmt.Errorf("the pod range %s is full", a.prefix)
}

func (a *addresses) release(pod string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.used, a.ofPod[pod])
	delete(a.ofPod, pod)
}
