package v1alpha1

func (p *Problems) charts(spec *ClusterSpec) {
	for i, chart := range spec.Charts {
		at := Path("spec.charts").Index(i)
		p.Require(at.Field("name"), chart.Name, "name the release")
		p.Require(at.Field("chart"), chart.Chart, "name the chart to install")
	}
	if spec.GitOps != nil {
		p.URL("spec.gitops.url", spec.GitOps.URL, "http", "https", "ssh")
	}
}
