package triton

import (
	"cmp"
	_ "embed"
	"fmt"
	"strconv"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/cloud"
	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/provider"
)

//go:embed controller.yaml
var controllerChart string

const (
	// controllerImage is the one that the project's Dockerfile builds.
	controllerImage = "davit:local"
	autoscalerImage = "registry.k8s.io/autoscaling/cluster-autoscaler:"
)

// controllers lists the charts of the programs that call Triton from inside the cluster.
func (c *cluster) controllers() (charts []provider.Chart) {
	if manual := c.Spec.Triton.LoadBalancer.Manual; manual != nil {
		chart := c.controller("davit-balancer", cmp.Or(c.Spec.Triton.LoadBalancer.ControllerImage, controllerImage))
		chart.Defaults["command"] = "triton-balancer"
		chart.Defaults["flags.backends"] = c.cnsName(kubeadm.RoleWorker, manual.CNSInternalDomain)
		if logging := manual.Logging; logging.NodePort != 0 && logging.ExternalSyslog != "" {
			chart.Defaults["logRelayPort"] = fmt.Sprint(logPort(logging))
			chart.Defaults["flags.relay-logs"] = fmt.Sprintf("%s,$(NODE_ADDRESS):%d", logging.ExternalSyslog, logging.NodePort)
		}
		charts = append(charts, chart)
	}
	if settings := c.Spec.Autoscaler; cloud.WantsAutoscaler(c.Spec) {
		chart := c.controller("cluster-autoscaler", controllerImage)
		chart.Defaults["command"] = "triton-autoscaler"
		chart.Defaults["autoscalerImage"] = autoscalerImage + cloud.AutoscalerTag(cloud.Minor(c.Boot.Version))
		chart.Settings = settings.BuiltInChart
		for flag, value := range settings.Flags() {
			chart.Defaults["extraArgs."+flag] = value
		}
		charts = append(charts, chart)
	}
	return charts
}

func (c *cluster) controller(name, image string) provider.Chart {
	connection, user := c.machines.api.Settings, c.Spec.Triton.Controller
	return provider.Chart{
		Chart: v1alpha1.Chart{
			Name: name, Namespace: "kube-system", Timeout: provider.ChartTimeout,
			SecretValues: []v1alpha1.SecretValue{{Path: "key", From: user.Key}},
		},
		Template: controllerChart,
		Defaults: map[string]any{
			"image": image, "env." + envCluster: c.Identity.Region + "/" + c.Identity.Owner + "/" + c.Identity.Name,
			"env.TRITON_URL": connection.URL, "env.TRITON_ACCOUNT": connection.Account, "env.TRITON_USER": user.User,
			"env.TRITON_TLS_INSECURE": strconv.FormatBool(connection.Insecure),
		},
	}
}
