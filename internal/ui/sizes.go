package ui

import (
	"strconv"

	"davit.dev/davit/api/v1alpha1"
)

// Sizes writes the table of portable sizes.
func (s Screen) Sizes(sizes []v1alpha1.Size) error {
	var cells [][]string
	for _, size := range sizes {
		cells = append(cells, []string{size.Name, strconv.Itoa(size.CPU), strconv.Itoa(size.MemoryGiB) + " GiB", size.AWS, size.Azure, size.Google})
	}
	p := s.page()
	p.table("", []string{"SIZE", "CPU", "MEMORY", "AWS", "AZURE", "GOOGLE"}, cells)
	return p.flush()
}
