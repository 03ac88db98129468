package dialect

import (
	"reflect"
	"strings"
)

// Resource is a Terraform resource type, or the provider blocks called "provider.NAME".
type Resource struct {
	Type string
	// New returns a pointer to the struct that holds one instance. A field goes by its hcl tag, or else its JSON tag.
	New func() Declared
	// Outputs takes the place of New for a type that is skipped, and gives the attributes that follow from its name.
	Outputs func(name string) map[string]string
}

// Declared is a struct that embeds a Declaration.
type Declared interface{ Declared() *Declaration }

// Declaration is what Terraform knows of an instance, beside its arguments.
type Declaration struct {
	// Module tells the folders of a run apart.
	Module string
	// Address is unique in the module, and is what a reference to the instance's id comes to.
	Address string
	// Provider is the address of the provider block that it uses.
	Provider       string
	PreventDestroy *bool
}

// Declared lets the loader fill the declaration in.
func (d *Declaration) Declared() *Declaration { return d }

// Unread is a field that may hold anything, and tells only whether it is set and not false.
type Unread bool

// FileText is text that HCL may take from a file. Its translation must see to it that a secret goes no further.
type FileText string

// FieldName returns the name that a struct's field has in HCL, or in YAML and JSON.
func FieldName(field reflect.StructField, hcl bool) string {
	if name, ok := field.Tag.Lookup("hcl"); ok && hcl {
		return name
	}
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
