//go:build slow

package ec2

import "testing"

func TestTenAWSClustersDrawDisjointBlocks(t *testing.T) { drawFromOnePool(t, 10) }
