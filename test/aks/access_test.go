package aks

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"davit.dev/davit/test/sim/azure"
)

const teamClient = "44444444-4444-4444-8444-444444444444"

var team, creator = azure.ObjectID(teamClient), azure.ObjectID(azure.Client)

func TestGrantsLoseOnlyWhatDavitAdded(t *testing.T) {
	s := subscription(t, "")
	s.Set("access: {grants: [{principal: %s, role: edit, namespaces: [web]}, {principal: %s, role: admin}]}", team, creator)
	s.Apply()
	s.Is(s.roles(team), "[4abbcc35:prod, a7ffa36f:web]")
	s.Call(http.MethodPut, s.ID()+"/providers/Microsoft.Authorization/roleAssignments/"+teamClient,
		`{"properties": {"principalId": %q, "roleDefinitionId": "/providers/Microsoft.Authorization/roleDefinitions/7f6c6a51-bcf8-42ba-9220-52d62157d7db"}}`, team)
	s.Set("access: {grants: [{principal: %s, role: view}]}", team)
	s.Apply()
	s.Set("access: null")
	s.Applies("delete Grant/" + team + ":kubeconfig")
	s.Is([][]string{s.roles(team), s.roles(creator)}, "[[7f6c6a51:prod], [b1ff04bb:prod]]")

	// Another caller neither gains the creator's role nor takes it away.
	s.Env = []string{"AZURE_CLIENT_ID=" + teamClient}
	s.Plans()
}

func TestAServiceAccountGetsAnIdentityWithRoles(t *testing.T) {
	s := subscription(t, "")
	data := s.NewGroup("data")
	start := s.Inventory()
	s.Set("aks: {serviceAccounts: [{namespace: apps, name: web, roles: [{role: 2a2b9908-6ea1-4ae2-8e65-a410df84e7d1, scope: %s}]}]}", data)
	s.Apply()
	outputs := s.Status().Outputs
	var identity azure.Doc
	for _, candidate := range s.All("Microsoft.ManagedIdentity/userAssignedIdentities") {
		if candidate.Text("properties.clientId") == outputs.Identities["apps/web"] {
			identity = candidate
		}
	}
	s.Is(s.roles(identity.Text("properties.principalId")), "[2a2b9908:data]")
	s.Is(s.Call(http.MethodGet, identity.Text("id")+"/federatedIdentityCredentials", ""),
		fmt.Sprintf("{value: [{properties: {issuer: %q, subject: 'system:serviceaccount:apps:web'}}]}", outputs.OIDCIssuer))
	if outputs.CA == "" || outputs.Endpoint == "" {
		t.Errorf("status lacks the endpoint or its authority: %+v", outputs)
	}
	s.Set("aks: null")
	s.Apply()
	s.Is(s.roles(identity.Text("properties.principalId")), "null")
	s.Destroy(start)
}

func TestCredentialsFromASecretNameNoFileOrEndpoint(t *testing.T) {
	s := subscription(t, "providerConfig: team")
	s.Env = []string{"AZURE_CLIENT_SECRET=", "AZURE_SUBSCRIPTION_ID="}
	with := func(credentials string) {
		s.Documents = fmt.Sprintf(`{apiVersion: davit.dev/v1alpha1, kind: ProviderConfig, metadata: {name: team}, spec: {subscription: %s, credentials: {name: azure, key: json}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: azure}, stringData: {json: '{"tenantId": %q, "clientId": %q, %s}'}}
`, azure.Subscription, azure.Tenant, teamClient, credentials)
	}
	// Were these two obeyed, the calls would go to paths that the simulator does not have.
	elsewhere := s.Azure.URL() + "/elsewhere"
	with(fmt.Sprintf(`"clientSecret": %q, "activeDirectoryEndpointUrl": %q, "resourceManagerEndpointUrl": %[2]q`, azure.Secret, elsewhere))
	s.Is(s.Plan().Caller, team)
	with(fmt.Sprintf(`"clientCertificate": %q`, s.Save("key.pem", "a key")))
	s.Refuses(apply, "tenantId, clientId and clientSecret")
	with(`"clientSecret": "hunter2"`)
	if result := s.Expect(1, "plan"); !strings.Contains(result.String(), "Entra refused") || strings.Contains(result.String(), "hunter2") {
		t.Errorf("a wrong secret gives %s", result)
	}
	s.Documents = ""
	s.Set("providerConfig: null")
	s.Refuses(apply, "AZURE_SUBSCRIPTION_ID")
	s.Env = []string{"AZURE_CLIENT_SECRET="}
	s.Refuses(apply, "no Azure credentials were found")
}
