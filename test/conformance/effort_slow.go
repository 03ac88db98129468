//go:build slow

package conformance

// Slow reports whether the tests were built with the tag slow.
const Slow = true

const histories = 10
