//go:build linux

package lab

import (
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// ServeDNS answers for IPv4 addresses on a UDP port of Address, until the test ends. Machines ask port 53.
func (l *Lab) ServeDNS(port string, lookup func(name string) []netip.Addr) {
	l.tb.Helper()
	conn, err := net.ListenPacket("udp", net.JoinHostPort(Address, port))
	l.Check(err)
	l.tb.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, client, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(buffer[:n]) != nil || len(query.Questions) != 1 {
				continue
			}
			question := query.Questions[0]
			addresses := lookup(strings.ToLower(strings.TrimSuffix(question.Name.String(), ".")))
			answer := dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true, RecursionAvailable: true}, Questions: query.Questions}
			if len(addresses) == 0 {
				answer.RCode = dnsmessage.RCodeNameError
			}
			for _, address := range addresses {
				if question.Type == dnsmessage.TypeA {
					header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 1}
					answer.Answers = append(answer.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: address.As4()}})
				}
			}
			if packed, err := answer.Pack(); err == nil {
				_, _ = conn.WriteTo(packed, client)
			}
		}
	}()
}
