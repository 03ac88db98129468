package azure

import (
	"net/http"
	"strings"

	"davit.dev/davit/test/sim/core"
)

// operation is a slow write.
type operation struct {
	id, service, method string
	done                bool
	failure             string
	// finish may be called more than once.
	finish func()
}

// start answers a write that has been stored. If it is a slow one, the object is in the given state until then has run.
func (c *Cloud) start(r request, o *object, status int, state string, then func()) core.Reply {
	name := r.operation()
	if Durations[name] == 0 {
		return reply(status, c.view(o))
	}
	running := &operation{id: guid(), service: r.service, method: r.method, failure: c.failures[name]}
	delete(c.failures, name)
	// A write to a cluster is one to its pools too.
	affected := []*object{o}
	if o.kind == kindCluster && r.method != http.MethodPatch {
		affected = append(affected, o.childrenOf(kindPool)...)
	}
	enter := func(state string) {
		for _, each := range affected {
			each.doc.Set(statePath, state)
			c.changed(each)
		}
	}
	running.finish = func() {
		if running.done {
			return
		}
		if running.done, o.running = true, nil; running.failure != "" {
			enter("Failed")
		} else if enter("Succeeded"); then != nil {
			then()
		}
	}
	c.operations[running.id], o.running = running, running
	enter(state)
	c.timeline.After(Durations[name], running.finish)
	if status == http.StatusAccepted && r.method != http.MethodPost {
		return c.accepted(running, status, nil)
	}
	return c.accepted(running, status, c.view(o))
}

// accepted says where an operation can be followed. A group's delete has only a Location.
func (c *Cloud) accepted(running *operation, status int, body Doc) core.Reply {
	answer, base := reply(status, body), c.URL()+Root
	const version = "?api-version=2025-03-01"
	if running.service != "Microsoft.Resources" {
		base += "/providers/" + running.service + "/locations/global"
		answer.Header["Azure-AsyncOperation"] = base + "/operations/" + running.id + version
	}
	if status == http.StatusAccepted {
		answer.Header["Location"] = base + "/operationresults/" + running.id + version
	}
	answer.Header["Retry-After"] = c.retryAfter(10)
	return answer
}

func (c *Cloud) poll(r request) (core.Reply, *refusal) {
	running := c.operations[r.name]
	switch {
	case running == nil:
		return core.Reply{}, missing(r.target)
	case strings.EqualFold(r.leaf, "operations"):
	case !running.done:
		return c.accepted(running, http.StatusAccepted, nil), nil
	case running.failure != "":
		return core.Reply{}, refuse(http.StatusConflict, "OperationFailed", "%s", running.failure)
	case running.service == "Microsoft.Resources":
		return reply(http.StatusOK, nil), nil
	default:
		return reply(http.StatusNoContent, nil), nil
	}
	body := Doc{"name": running.id, "status": "Succeeded"}
	switch {
	case !running.done && running.method == http.MethodPut && running.service == "Microsoft.ContainerService":
		// AKS's status is free text.
		body["status"] = "CreatingAgentPool: 0/1 nodes completed"
	case !running.done:
		body["status"] = "InProgress"
	case running.failure != "":
		body["status"], body["error"] = "Failed", Doc{"code": "OperationFailed", "message": running.failure}
	}
	answer := reply(http.StatusOK, body)
	answer.Header["Retry-After"] = c.retryAfter(10)
	return answer, nil
}
