package eks

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

// schema is the part of JSON Schema that add-on settings need.
type schema struct {
	Type       string             `json:"type"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// AdditionalProperties is false, or the schema of every other property.
	AdditionalProperties any `json:"additionalProperties,omitempty"`
}

// closed returns an object that refuses unknown keys.
func closed() *schema {
	return &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: false}
}

func (s *schema) with(kind string, names ...string) *schema {
	for _, name := range names {
		s.Properties[name] = &schema{Type: kind}
	}
	return s
}

func (s *schema) nest(name string, inner *schema) *schema {
	s.Properties[name] = inner
	return s
}

func (s *schema) require(names ...string) *schema {
	s.Required = names
	return s
}

func resourcesSchema() *schema {
	amounts := closed().with("string", "cpu", "memory")
	return closed().nest("limits", amounts).nest("requests", amounts)
}

// workloadSchema has the usual settings of a pod, and sections whose content is not checked.
func workloadSchema(sections ...string) *schema {
	return closed().with("object", "affinity", "nodeSelector", "podAnnotations", "podLabels").with("array", "tolerations", "topologySpreadConstraints").
		nest("resources", resourcesSchema()).with("object", sections...)
}

var (
	// vpcCNISchema has the keys of the recorded schema. Every variable is a string, even a flag.
	vpcCNISchema = closed().with("object", "affinity").with("array", "tolerations").with("string", "enableNetworkPolicy", "enableWindowsIpam").
			with("integer", "livenessProbeTimeoutSeconds", "readinessProbeTimeoutSeconds").nest("resources", resourcesSchema()).
			nest("init", closed().nest("env", closed().with("string", "DISABLE_TCP_EARLY_DEMUX", "ENABLE_V6_EGRESS"))).
			nest("nodeAgent", closed().with("string", "enableCloudWatchLogs", "enablePolicyEventLogs", "healthProbeBindAddr", "metricsBindAddr")).
			nest("eniConfig", closed().with("boolean", "create").with("string", "region").require("create", "region", "subnets").
				nest("subnets", &schema{Type: "object", AdditionalProperties: closed().with("string", "id").with("array", "securityGroups").require("id")})).
			nest("env", closed().with("string", strings.Fields(`
				ADDITIONAL_ENI_TAGS ANNOTATE_POD_IP AWS_EC2_ENDPOINT AWS_EXTERNAL_SERVICE_CIDRS AWS_MANAGE_ENIS_NON_SCHEDULABLE
				AWS_VPC_CNI_NODE_PORT_SUPPORT AWS_VPC_ENI_MTU AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS
				AWS_VPC_K8S_CNI_EXTERNALSNAT AWS_VPC_K8S_CNI_LOGLEVEL AWS_VPC_K8S_CNI_LOG_FILE AWS_VPC_K8S_CNI_RANDOMIZESNAT
				AWS_VPC_K8S_CNI_VETHPREFIX AWS_VPC_K8S_PLUGIN_LOG_FILE AWS_VPC_K8S_PLUGIN_LOG_LEVEL CLUSTER_ENDPOINT DISABLE_INTROSPECTION
				DISABLE_LEAKED_ENI_CLEANUP DISABLE_METRICS DISABLE_NETWORK_RESOURCE_PROVISIONING DISABLE_POD_V6 ENABLE_BANDWIDTH_PLUGIN
				ENABLE_POD_ENI ENABLE_PREFIX_DELEGATION ENABLE_V4_EGRESS ENABLE_V6_EGRESS ENI_CONFIG_ANNOTATION_DEF ENI_CONFIG_LABEL_DEF
				INTROSPECTION_BIND_ADDRESS IP_COOLDOWN_PERIOD MAX_ENI MINIMUM_IP_TARGET POD_SECURITY_GROUP_ENFORCING_MODE
				WARM_ENI_TARGET WARM_IP_TARGET WARM_PREFIX_TARGET`)...))

	coreDNSSchema = workloadSchema("autoScaling", "podDisruptionBudget").with("string", "computeType", "corefile").with("integer", "replicaCount")

	// kubeProxySchema has no conntrack settings: nothing shows that the real add-on takes them.
	kubeProxySchema = closed().with("string", "mode").with("object", "podAnnotations", "podLabels").
			nest("ipvs", closed().with("string", "scheduler")).nest("resources", resourcesSchema())
)

// schemaDocument has the real form: a reference to one of its definitions.
func (p *product) schemaDocument() string {
	document, _ := json.Marshal(struct { // A schema always marshals.
		Ref         string             `json:"$ref"`
		Schema      string             `json:"$schema"`
		Definitions map[string]*schema `json:"definitions"`
		Description string             `json:"description"`
	}{"#/definitions/Values", "http://json-schema.org/draft-06/schema#", map[string]*schema{"Values": p.schema}, p.name})
	return string(document)
}

// checkValues validates configurationValues, which may be JSON or YAML.
func (p *product) checkValues(values string) error {
	if values == "" {
		return nil
	}
	asJSON, err := yaml.YAMLToJSON([]byte(values))
	if err != nil {
		return invalid("ConfigurationValue provided in request is not supported: it is neither JSON nor YAML: %v", err)
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(p.schemaDocument()))
	if err != nil {
		return err
	}
	const location = "urn:addon"
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	if err := compiled.Validate(instance); err != nil {
		return invalid("ConfigurationValue provided in request is not supported: Json schema validation failed with error: %v", err)
	}
	return nil
}
