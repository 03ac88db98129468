package aws

import (
	"net/http"
	"regexp"

	"davit.dev/davit/test/sim/aws/wire"
	"davit.dev/davit/test/sim/core"
)

const (
	adminKey    = "SIMULATEDADMINKEY000"
	doorKey     = "SIMULATEDDOORKEY0000"
	adminSecret = "simulated-secret"
)

type credential struct {
	caller               wire.Caller
	secret, sessionToken string
}

func (c *Cloud) credential(key string) (credential, bool) {
	if key == adminKey || key == doorKey {
		admin := wire.Admin
		admin.Direct = key == doorKey
		return credential{caller: admin, secret: adminSecret}, true
	}
	stored, _ := c.keys.Load(key)
	found, ok := stored.(credential)
	return found, ok
}

func (c *Cloud) addUserKey(key *wire.Node) error {
	root, err := c.moto.Query(wire.NewQuery("iam", DefaultRegion, "GetUser", "UserName", key.Get("UserName")))
	if err != nil {
		return err
	}
	user := root.Find("User")
	c.keys.Store(key.Get("AccessKeyId"), credential{
		caller: wire.Caller{ARN: user.Get("Arn"), Principal: user.Get("Arn"), PrincipalID: principalID(user)},
		secret: key.Get("SecretAccessKey"),
	})
	return nil
}

func userID(caller wire.Caller) string {
	if caller.Session != "" {
		return caller.PrincipalID + ":" + caller.Session
	}
	return caller.PrincipalID
}

func (c *Cloud) serveSTS(q wire.Query) (*wire.Node, error) {
	switch q.Action {
	case "GetCallerIdentity":
		return wire.Branch("GetCallerIdentityResponse", wire.Branch("GetCallerIdentityResult",
			wire.Leaf("Arn", q.Caller.ARN), wire.Leaf("UserId", userID(q.Caller)), wire.Leaf("Account", wire.Account))), nil
	case "AssumeRole":
		return c.assumeRole(q)
	}
	return c.moto.Query(q)
}

var sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)

func (c *Cloud) assumeRole(q wire.Query) (*wire.Node, error) {
	arn, session, externalID := q.Params.Get("RoleArn"), q.Params.Get("RoleSessionName"), q.Params.Get("ExternalId")
	if !sessionName.MatchString(session) {
		return nil, refuse("ValidationError", "1 validation error detected: Value '%s' at 'roleSessionName' failed to satisfy constraint: Member must match [\\w+=,.@-]{2,64}", session)
	}
	role, err := c.principal(arn)
	if err != nil {
		return nil, err
	}
	refused, err := c.allowed(q.Caller, "sts:AssumeRole")
	if err != nil {
		return nil, err
	}
	// A trust policy that names the caller is enough; one that names the account defers to the caller's own policies.
	trust := parsePolicy(role.Get("AssumeRolePolicyDocument"))
	trusted := trust.trustsAny(externalID, q.Caller.Principal, q.Caller.ARN, "*") ||
		refused == "" && trust.trustsAny(externalID, wire.Account, "arn:aws:iam::"+wire.Account+":root")
	if !trusted || !q.Caller.Direct && c.control.Lagging(core.Unusable, arn) {
		return nil, wire.Errorf(http.StatusForbidden, "AccessDenied", "User: %s is not authorized to perform: sts:AssumeRole on resource: %s", q.Caller.ARN, arn)
	}

	root, err := c.moto.Query(q)
	if err != nil {
		return nil, err
	}
	caller := wire.Caller{
		ARN:       "arn:aws:sts::" + wire.Account + ":assumed-role/" + role.Get("RoleName") + "/" + session,
		Principal: arn, PrincipalID: principalID(role), Session: session,
	}
	result := root.At("AssumeRoleResult")
	issued := result.At("Credentials")
	c.keys.Store(issued.Get("AccessKeyId"), credential{caller, issued.Get("SecretAccessKey"), issued.Get("SessionToken")})
	return root.With(result.With(wire.Branch("AssumedRoleUser", wire.Leaf("AssumedRoleId", userID(caller)), wire.Leaf("Arn", caller.ARN)))), nil
}
