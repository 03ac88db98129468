// Package terraform tests export and import through the built program, with OpenTofu and the real providers as witnesses.
// The tests that plan or apply with OpenTofu have the build tag slow.
package terraform
