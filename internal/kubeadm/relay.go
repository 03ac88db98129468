package kubeadm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"davit.dev/davit/internal/engine"
	"davit.dev/davit/internal/mark"
)

// Ask is a request to the agent of a control-plane machine.
type Ask struct {
	// Do is admit, forget or dress.
	Do   string `json:"do"`
	Role string `json:"role,omitempty"`
	// Node and Request are the name and the certificate request of the machine to admit.
	Node    string `json:"node,omitempty"`
	Request string `json:"request,omitempty"`
	// The nodes of Group that are Leaving are removed, as are dead ones that are not Staying.
	Group   string   `json:"group,omitempty"`
	Leaving []string `json:"leaving,omitempty"`
	Staying []string `json:"staying,omitempty"`
	// From is what each node to dress has now.
	From map[string]Dress `json:"from,omitempty"`
	To   Dress            `json:"to,omitzero"`
}

// Answer is the agent's reply to an Ask.
type Answer struct {
	Ticket string `json:"ticket,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Relay carries asks and tickets between machines. Nothing that passes through it is of use to a reader.
type Relay struct {
	post func(context.Context, Machine, map[string]string) error
	// nonce keeps the answers to an earlier run's asks from being taken for this run's.
	nonce string
}

// NewRelay returns a relay that writes notes with post.
func NewRelay(post func(context.Context, Machine, map[string]string) error) Relay {
	return Relay{post, rand.Text()}
}

// answerLimit outlasts the agent's own retries.
const answerLimit = 5 * time.Minute

// ask returns the answer about a subject once a control-plane machine has given it.
func (r Relay) ask(ctx context.Context, all []Machine, subject string, ask Ask) (string, error) {
	key := mark.Hash(12, r.nonce, ask.Do, subject)
	planes := serving(all)
	if len(planes) == 0 {
		return "", engine.RetryFor(bootLimit, "the control plane", errors.New("no control-plane machine is ready"))
	}
	var asked *Machine
	for _, plane := range planes {
		if note := plane.Notes[NoteAnswer+key]; note != "" {
			answer := decode[Answer](note)
			if answer.Error != "" {
				return "", fmt.Errorf("%s was asked to %s %s, and %s", plane.Node, ask.Do, subject, strings.TrimSpace(answer.Error))
			}
			return answer.Ticket, nil
		}
		if plane.Notes[NoteAsk+key] != "" {
			asked = &plane
		}
	}
	if asked == nil {
		// The newest has the newest agent, and is the last to be replaced.
		asked = &planes[len(planes)-1]
		if err := r.post(ctx, *asked, map[string]string{NoteAsk + key: encode(ask)}); err != nil {
			return "", err
		}
	}
	return "", engine.RetryFor(answerLimit, "the control plane to "+ask.Do+" "+subject,
		fmt.Errorf("%s does not answer; stop that machine and apply again to replace it", asked.Node))
}

// Admit has the control plane certify the key that a machine published, and hands the machine the ticket.
func (r Relay) Admit(ctx context.Context, m Machine, all []Machine) error {
	ask := Ask{Do: "admit", Role: m.Group().Role(), Node: m.Node, Request: m.Notes[NoteRequest]}
	if ask.Role == RoleControlPlane {
		ask.Staying = nodeNames(Planes(all))
	}
	ticket, err := r.ask(ctx, all, m.Node, ask)
	if err != nil {
		return err
	}
	return r.post(ctx, m, map[string]string{NoteTicket: ticket})
}

// Forget removes machines of one group from Kubernetes and from etcd.
func (r Relay) Forget(ctx context.Context, g Group, leaving, all []Machine) error {
	peers := Members(all, g)
	if g.Pool == "" {
		peers = Planes(all)
	}
	names := nodeNames(leaving)
	subject := strings.Join(names, ", ")
	if len(names) == 0 {
		subject = "the lost nodes of " + g.Pool + " " + g.ID()
	}
	staying := where(peers, func(m Machine) bool { return !among(leaving, m) })
	_, err := r.ask(ctx, all, subject, Ask{Do: "forget", Role: g.Role(), Group: g.ID(), Leaving: names, Staying: nodeNames(staying)})
	return err
}
