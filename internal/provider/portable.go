package provider

import (
	"context"
	"errors"
	"fmt"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/terraform"
)

// Export is the module that a cluster is written to.
type Export struct {
	*terraform.Module
	Config v1alpha1.ProviderConfigSpec
	// Charts says that the module installs something in the cluster, which the mark has to record.
	Charts bool
}

// Imported is a live cluster as a file.
type Imported struct {
	Cluster *v1alpha1.Cluster
	// Alone names the settings and the nodes that the file does not describe, and that Davit leaves as they are.
	Alone []string
	// Managers names what else claims the cluster, such as a CloudFormation stack.
	Managers []string
}

// Leave adds to Alone if the condition holds.
func (i *Imported) Leave(condition bool, format string, args ...any) {
	if condition {
		i.Alone = append(i.Alone, fmt.Sprintf(format, args...))
	}
}

// Unportable is embedded by a Provider whose clusters can be neither exported nor imported.
type Unportable struct{}

// Sketch refuses.
func (Unportable) Sketch(context.Context, Request, Export) (*Observation, error) {
	return nil, ErrNoExport
}

// Import refuses.
func (Unportable) Import(context.Context, Scope, string) (*Imported, error) {
	return nil, errors.New("only clusters on eks, aks and gke can be imported; start a file with davit init instead")
}

// ErrNoExport refuses the export of a cluster that has no Terraform form.
var ErrNoExport = errors.New("only clusters on eks, aks and gke have a Terraform form; leave this one out with --cluster")
