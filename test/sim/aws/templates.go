package aws

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/test/sim/aws/wire"
)

const dataPrefix = "LaunchTemplateData."

var templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)

func templateData(q wire.Query) url.Values {
	data := url.Values{}
	for name, values := range q.Params {
		if strings.HasPrefix(name, dataPrefix) {
			data[name] = values
		}
	}
	return data
}

func checkVersion(q wire.Query) error {
	if len(templateData(q)) == 0 {
		return refuse("MissingParameter", "The request must contain the parameter LaunchTemplateData")
	}
	if len(q.Params.Get("VersionDescription")) > 255 {
		return refuse("InvalidParameterValue", "The version description is longer than 255 characters")
	}
	return nil
}

// createTemplate relies on writes running one at a time: that makes moto's check of the name atomic.
func (c *Cloud) createTemplate(q wire.Query) (*wire.Node, error) {
	if !templateName.MatchString(q.Params.Get("LaunchTemplateName")) {
		return nil, refuse("InvalidLaunchTemplateName.MalformedException",
			"A launch template name must be between 3 and 128 characters, and may contain letters, numbers, and the following characters: - ( ) . / _.")
	}
	if err := checkVersion(q); err != nil {
		return nil, err
	}
	root, err := c.moto.Query(q)
	if err == nil {
		c.ec2.versions[root.Find(launchTemplates.id).Get()] = []url.Values{templateData(q)}
	}
	return root, err
}

// namedTemplate returns the template that a call names by id or by name.
func (c *Cloud) namedTemplate(q wire.Query) (*wire.Node, error) {
	if id := q.Params.Get(launchTemplates.param); id != "" {
		return c.get(launchTemplates, q.Region, id)
	}
	if q.Params.Get("LaunchTemplateName") == "" {
		return nil, refuse("MissingParameter", "The request must contain a launch template ID or name")
	}
	root, err := c.query(wire.NewQuery("ec2", q.Region, launchTemplates.describe, "LaunchTemplateName.1", q.Params.Get("LaunchTemplateName")))
	if err != nil {
		return nil, err
	}
	return root.Items(launchTemplates.list)[0], nil
}

// versionData returns the data parameters of a version given by number, $Latest or $Default.
func (c *Cloud) versionData(template *wire.Node, version string) (url.Values, error) {
	switch version {
	case "$Latest":
		version = template.Get("latestVersionNumber")
	case "$Default":
		version = template.Get("defaultVersionNumber")
	}
	versions := c.ec2.versions[template.Get(launchTemplates.id)]
	number, err := strconv.Atoi(version)
	if err != nil || number < 1 || number > len(versions) {
		return nil, refuse("InvalidLaunchTemplateId.VersionNotFound", "Could not find the specified version %s for the launch template with ID %s.", version, template.Get(launchTemplates.id))
	}
	return versions[number-1], nil
}

// createTemplateVersion adds SourceVersion, which moto ignores: each top-level field that the
// call leaves out comes from that version.
func (c *Cloud) createTemplateVersion(q wire.Query) (*wire.Node, error) {
	template, err := c.namedTemplate(q)
	if err != nil {
		return nil, err
	}
	if source := q.Params.Get("SourceVersion"); source != "" {
		inherited, err := c.versionData(template, source)
		if err != nil {
			return nil, err
		}
		field := func(param string) string { return strings.Split(param, ".")[1] }
		given := map[string]bool{}
		for name := range templateData(q) {
			given[field(name)] = true
		}
		for name, values := range inherited {
			if !given[field(name)] {
				q.Params[name] = values
			}
		}
	}
	if err := checkVersion(q); err != nil {
		return nil, err
	}
	root, err := c.moto.Query(q)
	if err == nil {
		id := template.Get(launchTemplates.id)
		c.ec2.versions[id] = append(c.ec2.versions[id], templateData(q))
	}
	return root, err
}

func (c *Cloud) describeTemplateVersions(q wire.Query) (*wire.Node, error) {
	if q.Params.Has(launchTemplates.param) || q.Params.Has("LaunchTemplateName") {
		template, err := c.namedTemplate(q)
		if err != nil {
			return nil, err
		}
		for _, version := range q.List("LaunchTemplateVersion") {
			if _, err := c.versionData(template, version); err != nil {
				return nil, err
			}
		}
	}
	root, err := c.moto.Query(q)
	if err != nil {
		return nil, err
	}
	const list = "launchTemplateVersionSet"
	return root.With(wire.Branch(list, slices.DeleteFunc(slices.Clone(root.Items(list)), func(version *wire.Node) bool {
		return c.unseen(q, version.Get(launchTemplates.id))
	})...)), nil
}
