// Package terraform tests the simulator with a client that was not written beside it: Terraform's aws provider.
package terraform
