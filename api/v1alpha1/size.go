package v1alpha1

// Size is a portable machine size.
// +kubebuilder:object:generate=false
type Size struct {
	Name string
	// Family is general, compute or memory, and Step is large, xlarge and so on.
	Family, Step string
	CPU          int
	MemoryGiB    int
}

// DefaultSize is the size of a new pool that names no machine.
const DefaultSize = "general-large"

// Sizes lists the portable sizes, by family and then from small to large.
func Sizes() []Size {
	families := []struct {
		name      string
		gibPerCPU int
	}{{"general", 4}, {"compute", 2}, {"memory", 8}}
	var sizes []Size
	for _, family := range families {
		for i, step := range []string{"large", "xlarge", "2xlarge", "4xlarge", "8xlarge", "16xlarge"} {
			cpu := 2 << i
			sizes = append(sizes, Size{family.name + "-" + step, family.name, step, cpu, cpu * family.gibPerCPU})
		}
	}
	return sizes
}

// LookupSize finds a portable size by name.
func LookupSize(name string) (Size, bool) {
	for _, size := range Sizes() {
		if size.Name == name {
			return size, true
		}
	}
	return Size{}, false
}
