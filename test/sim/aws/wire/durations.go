package wire

import "time"

// Durations is how long each slow operation typically takes on AWS, from its call until it is done.
// They are round estimates: nothing was measured on a live account.
// Every operation not listed is done when it returns.
var Durations = map[string]time.Duration{
	"CreateNatGateway":                   100 * time.Second,
	"DeleteNatGateway":                   60 * time.Second,
	"CreateCluster":                      9 * time.Minute,
	"DeleteCluster":                      3 * time.Minute,
	"UpdateClusterVersion":               8 * time.Minute,
	"UpdateClusterConfig":                2 * time.Minute,
	"AssociateEncryptionConfig":          20 * time.Minute,
	"AssociateIdentityProviderConfig":    10 * time.Minute,
	"DisassociateIdentityProviderConfig": 10 * time.Minute,
	"CreateNodegroup":                    2 * time.Minute,
	"DeleteNodegroup":                    4 * time.Minute,
	"UpdateNodegroupConfig":              30 * time.Second,
	"UpdateNodegroupVersion":             10 * time.Minute,
	"CreateAddon":                        30 * time.Second,
	"UpdateAddon":                        30 * time.Second,
	"DeleteAddon":                        10 * time.Second,
}
