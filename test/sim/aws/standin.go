package aws

import (
	"encoding/json"
	"maps"
	"net/netip"
	"reflect"
	"strings"
	"sync"

	"davit.dev/davit/internal/kubeadm"
	"davit.dev/davit/internal/mark"
	"davit.dev/davit/internal/provider/ec2"
	"davit.dev/davit/test/sim/kube"
)

// Note reads what Davit and the node agent tell each other.
func (m *Machine) Note(note string) string { return ec2.Notes(m.Tags)[note] }

// Serving reports whether the machine runs and has joined its cluster.
func (m *Machine) Serving() bool {
	return m.Running() && m.Note(kubeadm.NoteState) == kubeadm.StateReady
}

// Pool is the pool of a worker, or "".
func (m *Machine) Pool() string {
	_, pool, _ := strings.Cut(m.Tags[mark.TagResource], "NodePool/")
	return pool
}

// standIns play the node agent's part on machines that run nothing. Each cluster's API is a real one, started when first called.
type standIns struct {
	clusters map[string]*standInCluster
	closing  sync.WaitGroup
}

type standInCluster struct {
	api    kube.FrontDoor
	admins map[string]string
	nodes  map[string]kube.Node
}

func (*standIns) Address(proposed netip.Addr) netip.Addr { return proposed }

func (s *standIns) Sync(machines []*Machine, balancers map[string][]*Machine) {
	clusters, nodes, admins := map[string]*standInCluster{}, map[string]map[string]kube.Node{}, map[string]map[string]string{}
	for _, m := range machines {
		id := m.Tags[mark.TagID]
		if clusters[id] == nil {
			if clusters[id] = s.clusters[id]; clusters[id] == nil {
				clusters[id] = &standInCluster{}
			}
			delete(s.clusters, id)
			nodes[id], admins[id] = map[string]kube.Node{}, map[string]string{}
		}
		if clusters[id].play(m); m.Serving() {
			dress := kubeadm.Machine{Notes: ec2.Notes(m.Tags)}.Dress()
			nodes[id][m.ID] = kube.Node{Name: m.ID, ProviderID: "aws:///" + m.Zone + "/" + m.ID, InstanceType: m.Type}.Wearing(dress)
		}
	}
	for address, targets := range balancers {
		for _, m := range targets {
			if m.Serving() {
				admins[m.Tags[mark.TagID]][address] = m.Note(kubeadm.NoteAdmins)
			}
		}
	}
	for id, cluster := range clusters {
		// An update also undoes what clients did to the nodes.
		if !maps.Equal(cluster.admins, admins[id]) || !reflect.DeepEqual(cluster.nodes, nodes[id]) {
			cluster.admins, cluster.nodes = admins[id], nodes[id]
			cluster.api.Update(cluster.admins, cluster.nodes)
		}
	}
	for _, gone := range s.clusters {
		s.closing.Go(gone.api.Close)
	}
	s.clusters = clusters
}

func (c *standInCluster) play(m *Machine) {
	notes := ec2.Notes(m.Tags)
	put := func(note, text string) { maps.Copy(m.Tags, ec2.NoteTags(map[string]string{note: text})) }
	switch state := notes[kubeadm.NoteState]; {
	case !m.Running() || strings.HasPrefix(state, kubeadm.StateFailed):
	case m.Pool() != "":
		put(kubeadm.NoteState, kubeadm.StateReady)
	case notes[kubeadm.NoteFounder]+notes[kubeadm.NoteTicket] == "":
		put(kubeadm.NoteRequest, "waiting")
	case state != kubeadm.StateReady:
		put(kubeadm.NoteState, kubeadm.StateReady)
		put(kubeadm.NoteCA, c.api.Authority())
	default:
		for note := range notes {
			if id, asked := strings.CutPrefix(note, kubeadm.NoteAsk); asked {
				answer, _ := json.Marshal(kubeadm.Answer{})
				maps.DeleteFunc(m.Tags, func(key, _ string) bool { return strings.Contains(key, note) })
				put(kubeadm.NoteAnswer+id, string(answer))
			}
		}
	}
}

func (s *standIns) Close() {
	s.Sync(nil, nil)
	s.closing.Wait()
}
