package core

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
)

// Resource is one line of an inventory.
type Resource struct {
	// Kind is the service and the type, such as "ec2:subnet".
	Kind string
	// Region is empty for a global object.
	Region string
	ID     string
	// Name is what a person would call the object: its name or its Name tag, if it has one.
	Name string
}

func (r Resource) String() string {
	return strings.Join(strings.Fields(r.Kind+" "+r.Region+" "+r.ID+" "+r.Name), " ")
}

// RandomHex returns the given number of random hexadecimal digits.
func RandomHex(digits int) string {
	raw := make([]byte, (digits+1)/2)
	_, _ = rand.Read(raw) // It never fails.
	return hex.EncodeToString(raw)[:digits]
}

// Glob reports whether text matches a pattern in which * is any run of bytes and ? any one.
func Glob(pattern, text string) bool {
	star, resume := -1, 0
	p := 0
	for t := 0; t < len(text); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p++
			t++
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
