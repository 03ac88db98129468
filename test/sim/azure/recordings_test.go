package azure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/test/sim/core"
)

func start(t *testing.T, options core.Options) *Cloud {
	t.Helper()
	cloud, err := Start(core.NewControl(options))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cloud.Close(); err != nil {
			t.Error(err)
		}
	})
	return cloud
}

type exchange struct {
	Index   int
	Request struct {
		Method, URL string
		Body        Doc
	}
	Response struct {
		Status  int
		Headers map[string]string
		Body    Doc
	}
}

// What Davit reads of a resource, and of a pool in either of its views. Of generated, only the presence can be compared.
var (
	resourceFields = strings.Fields(`id name location tags sku.tier code error.code properties.provisioningState properties.powerState.code
		properties.kubernetesVersion properties.currentKubernetesVersion properties.nodeResourceGroup properties.oidcIssuerProfile.enabled
		properties.networkProfile.networkPlugin properties.networkProfile.networkPluginMode properties.networkProfile.podCidr properties.networkProfile.serviceCidr
		properties.aadProfile.managed properties.aadProfile.enableAzureRBAC properties.apiServerAccessProfile properties.securityProfile.workloadIdentity
		properties.linuxProfile.ssh properties.autoUpgradeProfile.upgradeChannel properties.addonProfiles.omsagent
		properties.autoScalerProfile.expander properties.autoScalerProfile.scale-down-unneeded-time properties.autoScalerProfile.scale-down-unready-time
		properties.autoScalerProfile.scale-down-utilization-threshold properties.addressSpace.addressPrefixes properties.addressPrefix
		properties.issuer properties.subject properties.audiences properties.scope properties.roleDefinitionId properties.description`)
	poolFields = strings.Fields(`count vmSize osDiskSizeGB osDiskType osSKU maxPods mode enableAutoScaling minCount maxCount nodeLabels nodeTaints tags
		availabilityZones scaleSetPriority vnetSubnetID provisioningState powerState.code orchestratorVersion currentOrchestratorVersion upgradeSettings.maxSurge linuxOSConfig`)
	generated = strings.Fields(`properties.fqdn properties.oidcIssuerProfile.issuerURL properties.principalId properties.clientId kubeconfigs`)
)

// replay plays one recording. Operations end only when the recording shows that they have.
type replay struct {
	*testing.T
	*Cloud
	file string
	all  []exchange
	// links maps the last part of each recorded polling URL to the simulator's own, and renamed each generated id.
	links, renamed   map[string]string
	played, compared int
}

func TestRecordingsReplay(t *testing.T) {
	shared := os.Getenv("DAVIT_SHARED")
	if shared == "" {
		t.Skip("DAVIT_SHARED does not name the folder of the recordings")
	}
	files, _ := filepath.Glob(filepath.Join(shared, "recordings", "aks", "[ac]*.json"))
	if len(files) == 0 {
		t.Fatal("there are no recordings in " + shared)
	}
	var total, played, compared int
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			raw, err := os.ReadFile(file)
			var recording struct{ Exchanges []exchange }
			if err == nil {
				err = json.Unmarshal(regexp.MustCompile(`/subscriptions/[0-9a-f-]{36}`).ReplaceAll(raw, []byte(Root)), &recording)
			}
			if err != nil {
				t.Fatal(err)
			}
			r := &replay{T: t, Cloud: start(t, core.Options{TimeScale: 1000}), file: name, all: recording.Exchanges, links: map[string]string{}, renamed: map[string]string{}}
			r.prepare()
			for _, x := range r.all {
				r.play(x)
			}
			total, played, compared = total+len(r.all), played+r.played, compared+r.compared
		})
	}
	t.Logf("%d recordings: %d of %d exchanges replayed, %d values compared", len(files), played, total, compared)
}

func pathOf(link string) string {
	u, _ := url.Parse(link)
	return u.Path
}

func (r *replay) must(method, id string, body Doc) {
	r.Helper()
	if status, _, answer := r.Do(method, id, body); status >= http.StatusMultipleChoices {
		r.Fatalf("preparing %s: %d %v", id, status, answer)
	}
}

// prepare makes what an excerpt starts with.
func (r *replay) prepare() {
	first := r.all[0]
	for _, x := range r.all {
		if first = x; parseTarget(pathOf(x.Request.URL)).group != "" {
			break
		}
	}
	id := pathOf(first.Request.URL)
	group := Root + "/resourceGroups/" + parseTarget(id).group
	if first.Request.Method != http.MethodPut || !strings.EqualFold(id, group) {
		body := Doc{"location": "westus2"}
		if i := slices.IndexFunc(r.all, func(x exchange) bool { return strings.EqualFold(pathOf(x.Request.URL), group) }); i >= 0 {
			body = Doc{"location": r.all[i].Response.Body["location"], "tags": r.all[i].Response.Body["tags"]}
		}
		r.must(http.MethodPut, group, body)
	}
	switch r.file {
	case "aso-cluster-pool-update-delete-2025-08-01":
		r.must(http.MethodPut, id, first.Request.Body)
		r.must(http.MethodPut, pathOf(r.all[2].Request.URL), r.all[3].Request.Body.with(Doc{"sku": r.all[2].Response.Body["sku"]}))
	case "aso-error-subnet-in-use":
		r.must(http.MethodPut, id, Parse(`{"properties": {"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}, "subnets": [{"name": "a", "properties": {"addressPrefix": "10.0.0.0/24"}}]}}`))
		r.must(http.MethodPut, group+"/providers/Microsoft.Network/networkInterfaces/nic", Parse(`{"properties": {"ipConfigurations": [{"properties": {"subnet": {"id": "`+id+`/subnets/a"}}}]}}`))
	case "aso-error-another-operation":
		r.must(http.MethodPut, id, first.Request.Body)
		return
	}
	r.Settle()
}

// underWay reports whether a recorded answer shows an operation that has not ended.
func underWay(x exchange) bool {
	status, state := x.Response.Body.Text("status"), x.Response.Body.Text(statePath)
	return x.Response.Status == http.StatusConflict || x.Response.Status == http.StatusTooManyRequests || x.Request.Method == http.MethodGet &&
		(x.Response.Status == http.StatusAccepted || status != "" && status != "Succeeded" || state != "" && state != "Succeeded")
}

// pinDefaults asks for what AKS chose by itself in 2022, so that the rest of an old recording meets the cluster that it expects.
func pinDefaults(x exchange) {
	sent, got := x.Request.Body.In("properties"), x.Response.Body.In("properties")
	pools := [][2]Doc{{sent, got}}
	if profiles := sent.Docs("agentPoolProfiles"); profiles != nil {
		sent["kubernetesVersion"] = got["kubernetesVersion"]
		pools = [][2]Doc{{profiles[0], got.Docs("agentPoolProfiles")[0]}}
	}
	for _, pool := range pools {
		for _, key := range []string{"maxPods", "osDiskSizeGB", "osDiskType", "orchestratorVersion", "vmSize"} {
			if value := pool[0][key]; value == nil || value == "" || value == 0.0 {
				pool[0].Set(key, pool[1][key])
			}
		}
	}
}

func (r *replay) play(x exchange) {
	id := pathOf(x.Request.URL)
	polling := strings.Contains(strings.ToLower(id), "/operation")
	why := ""
	if strings.HasSuffix(id, "/orchestrators") || strings.Contains(id, "/snapshots") {
		why = "a retired list of versions, or a snapshot of a pool, which Davit does not use"
	} else if polling && r.links[strings.ToLower(path.Base(path.Dir(id)))+path.Base(id)] == "" {
		why = "a poll of an operation that the excerpt does not start"
	} else if polling {
		id = r.links[strings.ToLower(path.Base(path.Dir(id)))+path.Base(id)]
	}
	if why != "" {
		r.Logf("#%d is left out: %s", x.Index, why)
		return
	}
	r.stage(x, id, polling)
	status, header, answer := r.Do(x.Request.Method, id, x.Request.Body)
	if r.played++; status != x.Response.Status {
		r.Errorf("#%d %s %s: status %d %v, recorded %d", x.Index, x.Request.Method, path.Base(id), status, answer, x.Response.Status)
		return
	}
	for name, own := range map[string]string{"azure-asyncoperation": header["Azure-AsyncOperation"], "location": header["Location"]} {
		if link := pathOf(x.Response.Headers[name]); strings.Contains(strings.ToLower(link), "/operation") && own != "" {
			r.links[strings.ToLower(path.Base(path.Dir(link)))+path.Base(link)] = pathOf(own)
		}
	}
	if principal := x.Response.Body.Text("properties.principalId"); principal != "" {
		r.renamed[principal] = answer.Text("properties.principalId")
	}
	r.compare(x, answer)
}

// stage puts the simulator's clock, and what the recording leaves unsaid, where the exchange needs them.
func (r *replay) stage(x exchange, id string, polling bool) {
	switch {
	case underWay(x):
	case polling:
		r.timeline.Write(r.operations[path.Base(id)].finish)
	case x.Request.Method == http.MethodGet && r.at(id) != nil && r.at(id).running == nil && x.Response.Status == http.StatusOK:
	case parseTarget(id).kind == kindMaintenance:
	case x.Request.Method == http.MethodDelete && x.Response.Status == http.StatusAccepted && parseTarget(id).kind == kindGroup:
	default:
		r.Settle()
	}
	if x.Response.Body.Text("error.code") == "ResourceGroupNotFound" && r.file == "aso-cluster-pool-create-2025-08-01" {
		r.Do(http.MethodDelete, Root+"/resourceGroups/"+parseTarget(id).group, nil)
		r.Settle()
	}
	if strings.HasPrefix(r.file, "cli-") && x.Response.Status == http.StatusCreated {
		pinDefaults(x)
	}
	// Entra shows the new identity from the moment that the recording does.
	if principal := x.Request.Body.Text("properties.principalId"); principal != "" && x.Response.Status < http.StatusMultipleChoices {
		x.Request.Body.Set("properties.principalId", r.renamed[principal])
	}
}

// spell treats false and empty as absent, as Davit does.
func spell(value any) string {
	if text := fmt.Sprint(value); text != "false" && text != "map[]" && text != "[]" && text != "<nil>" {
		return text
	}
	return ""
}

func (r *replay) same(x exchange, where string, got, recorded Doc, fields []string) {
	for _, field := range fields {
		own, want := spell(got.At(field)), spell(recorded.At(field))
		switch {
		case own == "" && want == "":
		case field == "count" && recorded.Is("enableAutoScaling") && got.Int("count") < recorded.Int("count"):
			// The real autoscaler has raised it.
		case strings.HasPrefix(field, "properties.autoScalerProfile") && want == "" && x.Request.Method == http.MethodPut:
			// A profile that is reset is absent until the operation ends, and the simulator shows it at once.
		case field == "sku.tier" && !strings.Contains(x.Request.URL, "/managedClusters/"):
		case field == "upgradeSettings.maxSurge" && want == "" && strings.HasPrefix(r.file, "cli-"):
			// In 2022 a pool had no default for it.
		case own != want && (field != "id" || !strings.EqualFold(own, want)):
			r.Errorf("#%d %s%s is %q, recorded %q", x.Index, where, field, own, want)
		default:
			r.compared++
		}
	}
}

func (r *replay) compare(x exchange, got Doc) {
	recorded := x.Response.Body
	if status := recorded.Text("status"); status != "" {
		if (status == "Succeeded") != (got.Text("status") == "Succeeded") {
			r.Errorf("#%d: the operation is %s, recorded %s", x.Index, got.Text("status"), status)
		}
		return
	}
	r.same(x, "", got, recorded, resourceFields)
	for _, field := range generated {
		if (got.At(field) == nil) != (recorded.At(field) == nil) {
			r.Errorf("#%d %s is %v, recorded %v", x.Index, field, got.At(field), recorded.At(field))
		}
	}
	if recorded.Text("properties.vmSize") != "" && strings.Contains(x.Request.URL, "/agentPools/") {
		r.same(x, "", got.In("properties"), recorded.In("properties"), poolFields)
	}
	for list, fields := range map[string][]string{"properties.agentPoolProfiles": poolFields, "properties.subnets": {"id", "properties.addressPrefix"}, "value": {"name"}} {
		own := map[string]Doc{}
		for _, item := range got.Docs(list) {
			own[item.Text("name")] = item
		}
		if len(own) != len(recorded.Docs(list)) {
			r.Errorf("#%d %s has %d items, recorded %d", x.Index, list, len(own), len(recorded.Docs(list)))
		}
		for _, item := range recorded.Docs(list) {
			r.same(x, item.Text("name")+": ", own[item.Text("name")], item, fields)
		}
	}
}
