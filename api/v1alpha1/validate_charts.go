package v1alpha1

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
)

// maxRelease is Helm's limit on the name of a release.
const maxRelease = 53

var (
	durationPattern = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`)
	// badRef matches what git-check-ref-format(1) forbids.
	badRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$`)
)

func (p *Problems) charts(spec *ClusterSpec) {
	const charts Path = "spec.charts"
	for i := range spec.Charts {
		p.chart(charts.Index(i), &spec.Charts[i])
	}
	Distinct(p, charts, spec.Charts, func(c Chart) string { return c.ReleaseNamespace() + "/" + c.Name })
	p.chartOrder(charts, spec)
	p.builtIn("spec.monitoring", spec.Monitoring)
	p.builtIn("spec.eks.loadBalancerController", spec.EKS.LoadBalancerController)
	p.autoscaler("spec.autoscaler", spec)
	if spec.GitOps != nil {
		p.gitOps("spec.gitops", spec.GitOps)
	}
}

func (p *Problems) chart(at Path, c *Chart) {
	if p.Require(at.Field("name"), c.Name, "name the release") && (len(c.Name) > maxRelease || len(validation.IsDNS1123Subdomain(c.Name)) > 0) {
		p.Add(at.Field("name"), "%q is not a release name; use at most %d lower-case letters, digits, '-' and '.'", c.Name, maxRelease)
	}
	if len(validation.IsDNS1123Label(c.ReleaseNamespace())) > 0 {
		p.Add(at.Field("namespace"), "%q is not a namespace; use lower-case letters, digits and '-'", c.Namespace)
	}
	if p.Require(at.Field("chart"), c.Chart, "name the chart to install") {
		p.chartSource(at, c)
	}
	if c.Credentials != nil {
		p.secret(at.Field("credentials.username"), &c.Credentials.Username)
		p.secret(at.Field("credentials.password"), &c.Credentials.Password)
	}
	p.chartSettings(at, c.Version, c.Values, c.SecretValues)
	p.duration(at.Field("timeout"), c.Timeout)
}

func (p *Problems) chartSource(at Path, c *Chart) {
	switch {
	case c.Repo != "":
		p.URL(at.Field("repo"), c.Repo, "http", "https", "oci")
		if strings.Contains(c.Chart, ":") || c.Source() == ChartFromRepo && strings.Contains(c.Chart, "/") {
			p.Add(at.Field("chart"), "is not a name in a repository; give only the chart's name, or remove repo")
		}
	case c.Source() != ChartFromFolder:
		p.URL(at.Field("chart"), c.Chart, "http", "https", "oci")
	case c.Credentials != nil:
		p.Add(at.Field("credentials"), "has no effect on a chart from a folder; add repo, or remove it")
	}
}

func (p *Problems) chartSettings(at Path, version string, values *runtime.RawExtension, secrets []SecretValue) {
	if version != "" {
		if _, err := semver.NewConstraint(version); err != nil {
			p.Add(at.Field("version"), "%q is not a chart version; write it as 6.7.0, or as a range such as 6.x", version)
		}
	}
	if values != nil {
		if raw := bytes.TrimSpace(values.Raw); len(raw) > 0 && raw[0] != '{' && string(raw) != "null" {
			p.Add(at.Field("values"), "is not a map; write it as the chart's values.yaml is written")
		}
	}
	at = at.Field("secretValues")
	for i, secret := range secrets {
		if slices.Contains(secret.Keys(), "") || strings.ContainsAny(secret.Path, "[]") {
			p.Add(at.Index(i).Field("path"), "%q is not a path through maps; join keys with dots, as in auth.password", secret.Path)
		}
		if slices.ContainsFunc(secrets, func(other SecretValue) bool { return strings.HasPrefix(secret.Path, other.Path+".") }) {
			p.Add(at.Index(i).Field("path"), "%q lies within another secret value; remove one of them", secret.Path)
		}
		p.secret(at.Index(i).Field("from"), &secret.From)
	}
	Distinct(p, at, secrets, func(v SecretValue) string { return v.Path })
}

func (p *Problems) chartOrder(at Path, spec *ClusterSpec) {
	charts, after := spec.Charts, map[string][]string{}
	var names []string
	if spec.GitOps != nil && spec.GitOps.Flux.Installed() {
		names = append(names, FluxRelease)
	}
	if spec.Monitoring.Installed() {
		names = append(names, MonitoringRelease)
	}
	for _, c := range charts {
		after[c.Name], names = append(after[c.Name], c.After...), append(names, c.Name)
	}
	var leadsTo func(from, to string, seen map[string]bool) bool
	leadsTo = func(from, to string, seen map[string]bool) bool {
		if from == to || seen[from] {
			return from == to
		}
		seen[from] = true
		return slices.ContainsFunc(after[from], func(next string) bool { return leadsTo(next, to, seen) })
	}
	for i, c := range charts {
		for j, name := range c.After {
			if entry := at.Index(i).Field("after").Index(j); OneOf(p, entry, name, names...) && leadsTo(name, c.Name, map[string]bool{}) {
				p.Add(entry, "makes %s wait for itself; remove one entry of the cycle", c.Name)
			}
		}
	}
}

func (p *Problems) builtIn(at Path, b *BuiltInChart) {
	if b != nil {
		p.chartSettings(at, b.Version, b.Values, b.SecretValues)
	}
}

// duration checks a time span. An empty text is the default and no problem.
func (p *Problems) duration(at Path, text string) {
	if d, err := time.ParseDuration(text); text != "" && (err != nil || d <= 0 || !durationPattern.MatchString(text)) {
		p.Add(at, "%q is not a duration above zero; write it with ms, s, m or h, as in 90s or 1m30s", text)
	}
}

func (p *Problems) autoscaler(at Path, spec *ClusterSpec) {
	a := &spec.Autoscaler
	p.builtIn(at, &a.BuiltInChart)
	if a.Expander != "" {
		expanders := strings.Split(a.Expander, ",")
		for i, expander := range expanders {
			if OneOf(p, at.Field("expander"), expander, "random", "most-pods", "least-waste", "least-nodes", "priority") && slices.Contains(expanders[:i], expander) {
				p.Add(at.Field("expander"), "names %s twice; remove one", expander)
			}
		}
	}
	p.duration(at.Field("unneededTime"), a.UnneededTime)
	p.duration(at.Field("unreadyTime"), a.UnreadyTime)
	if text := a.UtilizationThreshold; text != "" {
		if share, err := strconv.ParseFloat(text, 64); err != nil || !(share >= 0 && share <= 1) {
			p.Add(at.Field("utilizationThreshold"), "%q is not a share; use a number from 0 to 1, such as 0.5", text)
		}
	}
	if !a.Installed() && a.Expander+a.UnneededTime+a.UnreadyTime+a.UtilizationThreshold != "" {
		p.Add(at.Field("install"), "is false, so the autoscaler's settings would have no effect; remove them, or let Davit install it")
	}
}

func (p *Problems) gitOps(at Path, g *GitOps) {
	if p.Require(at.Field("url"), g.URL, "give the repository's http, https or ssh URL") {
		p.URL(at.Field("url"), g.URL, "http", "https", "ssh")
	}
	if g.Ref != "" && (!strings.HasPrefix(g.Ref, "refs/") || badRef.MatchString(g.Ref)) {
		p.Add(at.Field("ref"), "%q is not a full Git ref; write it as refs/heads/main or refs/tags/v1", g.Ref)
	}
	p.duration(at.Field("interval"), g.Interval)
	if strings.Contains(g.Timeout, "h") && durationPattern.MatchString(g.Timeout) {
		p.Add(at.Field("timeout"), "%q counts hours, which Flux refuses here; write it with ms, s or m", g.Timeout)
	} else {
		p.duration(at.Field("timeout"), g.Timeout)
	}
	p.builtIn(at.Field("flux"), &g.Flux)
	p.builtIn(at.Field("sync"), &g.Sync)
	if g.Credentials != nil {
		u, err := url.Parse(g.URL)
		p.gitCredentials(at.Field("credentials"), g.Credentials, err == nil && u.Scheme == "ssh")
	}
}

func (p *Problems) gitCredentials(at Path, c *GitCredentials, ssh bool) {
	p.secret(at.Field("username"), c.Username)
	p.secret(at.Field("password"), c.Password)
	p.secret(at.Field("identity"), c.Identity)
	p.secret(at.Field("knownHosts"), c.KnownHosts)
	switch {
	case ssh && (c.Identity == nil || c.KnownHosts == nil):
		p.Add(at, "an ssh URL needs a key and the server's host keys; give both identity and knownHosts")
	case ssh && c.Username != nil:
		p.Add(at.Field("username"), "has no effect on an ssh URL; write the user in the URL, as in ssh://git@HOST/PATH")
	case !ssh && (c.Identity != nil || c.KnownHosts != nil):
		p.Add(at, "identity and knownHosts belong to an ssh URL; use username and password, or change the URL")
	case !ssh && c.Password == nil:
		p.Add(at.Field("password"), "is missing; name the secret that holds the password or token")
	}
}
