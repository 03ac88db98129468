package wire

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// Node is an XML element. Cached replies share their nodes, so a node is never changed once
// built: With and Without return copies. Reading methods accept a nil node.
type Node struct {
	Name string
	Text string
	Kids []*Node
}

// Leaf returns an element that holds text.
func Leaf(name, text string) *Node { return &Node{Name: name, Text: text} }

// Branch returns an element that holds others.
func Branch(name string, kids ...*Node) *Node { return &Node{Name: name, Kids: kids} }

// Parse returns the root element of a document, without attributes.
func Parse(document []byte) (*Node, error) {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	open := []*Node{{}}
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && len(open) == 1 && len(open[0].Kids) == 1 {
			return open[0].Kids[0], nil
		}
		if err != nil {
			return nil, err
		}
		top := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			node := &Node{Name: token.Name.Local}
			top.Kids, top.Text = append(top.Kids, node), ""
			open = append(open, node)
		case xml.EndElement:
			if len(open) == 1 {
				return nil, errors.New("unbalanced XML")
			}
			open = open[:len(open)-1]
		case xml.CharData:
			if len(top.Kids) == 0 {
				top.Text += string(token)
			}
		}
	}
}

// At returns the first element down the path, or nil.
func (n *Node) At(path ...string) *Node {
	for _, name := range path {
		i := n.index(name)
		if i < 0 {
			return nil
		}
		n = n.Kids[i]
	}
	return n
}

func (n *Node) index(name string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.Kids, func(kid *Node) bool { return kid.Name == name })
}

// Get returns the text at the path, or "".
func (n *Node) Get(path ...string) string {
	if n = n.At(path...); n == nil {
		return ""
	}
	return n.Text
}

// Items returns the elements inside the one at the path.
func (n *Node) Items(path ...string) []*Node {
	if n = n.At(path...); n == nil {
		return nil
	}
	return n.Kids
}

// Find returns the first element of that name at any depth, or nil.
func (n *Node) Find(name string) *Node {
	if n == nil || n.Name == name {
		return n
	}
	for _, kid := range n.Kids {
		if found := kid.Find(name); found != nil {
			return found
		}
	}
	return nil
}

// Mentions reports whether any element within holds exactly this text.
func (n *Node) Mentions(text string) bool {
	return n != nil && (n.Text == text || slices.ContainsFunc(n.Kids, func(kid *Node) bool { return kid.Mentions(text) }))
}

// With returns a copy in which each given element replaces the one of its name, or is added.
func (n *Node) With(kids ...*Node) *Node {
	changed := Branch(n.Name, slices.Clone(n.Kids)...)
	for _, kid := range kids {
		if i := changed.index(kid.Name); i >= 0 {
			changed.Kids[i] = kid
		} else {
			changed.Kids = append(changed.Kids, kid)
		}
	}
	return changed
}

// Without returns a copy that lacks the named elements.
func (n *Node) Without(names ...string) *Node {
	return Branch(n.Name, slices.DeleteFunc(slices.Clone(n.Kids), func(kid *Node) bool { return slices.Contains(names, kid.Name) })...)
}

// Bytes returns the element as a document.
func (n *Node) Bytes() []byte {
	var out bytes.Buffer
	n.write(&out)
	return out.Bytes()
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")

func (n *Node) write(out *bytes.Buffer) {
	out.WriteByte('<')
	out.WriteString(n.Name)
	out.WriteByte('>')
	out.WriteString(escaper.Replace(n.Text))
	for _, kid := range n.Kids {
		kid.write(out)
	}
	out.WriteString("</")
	out.WriteString(n.Name)
	out.WriteByte('>')
}
