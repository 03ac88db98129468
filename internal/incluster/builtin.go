package incluster

import (
	"cmp"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/incluster/release"
	"davit.dev/davit/internal/provider"
)

const (
	fluxRepo = "https://fluxcd-community.github.io/helm-charts"
	// fluxNamespace is also the name of the sync. flux bootstrap uses it for both, so that is what repositories refer to.
	fluxNamespace = "flux-system"
)

var (
	fluxRelease    = release.ID{Namespace: fluxNamespace, Name: v1alpha1.FluxRelease}
	syncRelease    = release.ID{Namespace: fluxNamespace, Name: fluxNamespace}
	outputsRelease = release.ID{Namespace: fluxNamespace, Name: "cluster-outputs"}
)

// builtIns lists the charts that a cluster asks for and that are the same on every provider.
func builtIns(c *v1alpha1.Cluster, o *provider.Observation) []provider.Chart {
	var charts []provider.Chart
	if gitOps := c.Spec.GitOps; gitOps != nil {
		charts = append(charts, fluxChart(gitOps, o.Minor(c)), outputsChart(c, o), syncChart(gitOps))
	}
	if c.Spec.Monitoring != nil {
		charts = append(charts, monitoringChart(c.Spec.Monitoring))
	}
	return charts
}

func fluxChart(gitOps *v1alpha1.GitOps, minor int) provider.Chart {
	// The chart runs flux check before it installs, and each Flux refuses a Kubernetes older than it supports.
	version := "2.18.3"
	switch {
	case minor == 0 || minor >= 33:
	case minor == 32:
		version = "2.17.2"
	case minor == 31:
		version = "2.16.4"
	case minor == 30:
		version = "2.15.0"
	default:
		version = "2.14.1"
	}
	return provider.Chart{
		Chart: v1alpha1.Chart{
			Name: fluxRelease.Name, Namespace: fluxNamespace, Chart: "flux2", Repo: fluxRepo, Version: version, Wait: true, Timeout: provider.ChartTimeout,
		},
		// flux install leaves these two out as well.
		Defaults: map[string]any{"imageAutomationController.create": false, "imageReflectionController.create": false},
		Settings: gitOps.Flux,
	}
}

// syncChart is not waited for: whether a commit applies is the repository's matter, and status shows it.
func syncChart(gitOps *v1alpha1.GitOps) provider.Chart {
	interval := cmp.Or(gitOps.Interval, "5m0s")
	c := provider.Chart{
		Chart: v1alpha1.Chart{
			Name: syncRelease.Name, Namespace: fluxNamespace, Chart: "flux2-sync", Repo: fluxRepo, Version: "1.14.5",
			After: []string{fluxRelease.Name, outputsRelease.Name},
		},
		Defaults: map[string]any{
			"gitRepository.spec.url":      gitOps.URL,
			"gitRepository.spec.interval": interval,
			"gitRepository.spec.timeout":  cmp.Or(gitOps.Timeout, "60s"),
			"gitRepository.spec.ref.name": cmp.Or(gitOps.Ref, "refs/heads/main"),
			// The chart would add its own branch, master.
			"gitRepository.spec.ref.branch":               "",
			"kustomization.spec.interval":                 interval,
			"kustomization.spec.path":                     cmp.Or(gitOps.Path, "./"),
			"kustomization.spec.postBuild.substituteFrom": []any{map[string]any{"kind": "ConfigMap", "name": outputsRelease.Name}},
		},
		Settings: gitOps.Sync,
	}
	if login := gitOps.Credentials; login != nil {
		c.Defaults["secret.create"] = true
		if login.Identity == nil {
			c.Defaults["secret.data.username"] = "git"
		}
		for key, ref := range map[string]*v1alpha1.SecretRef{
			"username": login.Username, "password": login.Password, "identity": login.Identity, "known_hosts": login.KnownHosts,
		} {
			if ref != nil {
				c.SecretValues = append(c.SecretValues, v1alpha1.SecretValue{Path: "secret.data." + key, From: *ref})
			}
		}
	}
	return c
}

func monitoringChart(settings *v1alpha1.BuiltInChart) provider.Chart {
	// Prometheus would otherwise see only the monitors and rules that carry this release's label.
	defaults := map[string]any{}
	for _, kind := range []string{"podMonitor", "probe", "rule", "serviceMonitor"} {
		defaults["prometheus.prometheusSpec."+kind+"SelectorNilUsesHelmValues"] = false
	}
	return provider.Chart{
		Chart: v1alpha1.Chart{
			Name: v1alpha1.MonitoringRelease, Namespace: "monitoring", Chart: "kube-prometheus-stack",
			Repo: "https://prometheus-community.github.io/helm-charts", Version: "88.5.3", Timeout: provider.ChartTimeout,
		},
		Defaults: defaults,
		Settings: *settings,
	}
}
