// Package ipam divides address ranges, and hands out the blocks of a NetworkPool.
package ipam

import (
	"iter"
	"net/netip"
	"slices"

	"go4.org/netipx"
)

// Blocks yields the blocks of a prefix length within a range, lowest first.
func Blocks(within netip.Prefix, bits int) iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		for addr := within.Addr(); within.Contains(addr); {
			block := netip.PrefixFrom(addr, bits)
			if !block.IsValid() || !yield(block) {
				return
			}
			addr = netipx.PrefixLastIP(block).Next()
		}
	}
}

// Split divides a range into 2^extraBits equal parts.
func Split(within netip.Prefix, extraBits int) []netip.Prefix {
	return slices.Collect(Blocks(within, within.Bits()+extraBits))
}

// FirstFree returns the first candidate that overlaps nothing taken.
func FirstFree(candidates iter.Seq[netip.Prefix], taken []netip.Prefix) (netip.Prefix, bool) {
	for candidate := range candidates {
		if !slices.ContainsFunc(taken, candidate.Overlaps) {
			return candidate, true
		}
	}
	return netip.Prefix{}, false
}

// Prefixes parses ranges, and leaves out the texts that are none.
func Prefixes(texts ...string) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}
