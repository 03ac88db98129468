package kubeconfig

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"
)

// splice puts the items of one kubeconfig into the text of another. It edits lines, since parsing and writing
// the whole again would lose comments, order, layout and the fields that this client does not know.
func splice(text, additions []byte) ([]byte, error) {
	from, err := parse(additions)
	if err != nil {
		return nil, err
	}
	for _, section := range []string{"clusters", "contexts", "users"} {
		_, items := field(from, section)
		if items == nil {
			continue
		}
		for _, item := range items.Content {
			if text, err = put(text, section, item); err != nil {
				return nil, err
			}
		}
	}
	return text, nil
}

func parse(text []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode, Column: 1}, err
	}
	return document.Content[0], nil
}

func field(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// indexOf finds the item of a list that has the same name as item.
func indexOf(list, item *yaml.Node) int {
	_, name := field(item, "name")
	return slices.IndexFunc(list.Content, func(other *yaml.Node) bool {
		_, otherName := field(other, "name")
		return otherName != nil && otherName.Value == name.Value
	})
}

// put adds an item to a section, or replaces the one of its name.
func put(text []byte, section string, item *yaml.Node) ([]byte, error) {
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	key, list := field(root, section)
	if root.Style&yaml.FlowStyle != 0 || list != nil && len(list.Content) > 0 && list.Style&yaml.FlowStyle != 0 {
		return rewrite(root, section, item)
	}
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	lines := slices.Collect(strings.Lines(string(text)))
	if last := len(lines) - 1; !strings.HasSuffix(lines[last], "\n") {
		lines[last] += newline
	}
	indent := strings.Repeat(" ", max(root.Column-1, 0))
	start, end, heading := len(lines), len(lines), indent+section+":"+newline
	switch {
	case list == nil:
	case len(list.Content) == 0:
		start, end = key.Line-1, max(key.Line, list.Line)
		if comment := key.LineComment + list.LineComment; comment != "" {
			heading = indent + section + ": " + comment + newline
		}
	default:
		indent, heading = strings.Repeat(" ", list.Column-1), ""
		if i := indexOf(list, item); i >= 0 {
			start, end = extent(lines, list.Content[i], len(indent))
		} else {
			_, end = extent(lines, list.Content[len(list.Content)-1], len(indent))
			start = end
		}
	}
	rendered, err := encode([]*yaml.Node{item})
	if err != nil {
		return nil, err
	}
	inserted := []string{heading}
	for line := range strings.Lines(string(rendered)) {
		inserted = append(inserted, indent+strings.TrimSuffix(line, "\n")+newline)
	}
	return []byte(strings.Join(slices.Replace(lines, start, end, inserted...), "")), nil
}

// extent returns the lines of an item in a list whose dashes stand at the given depth, less any comments after it.
func extent(lines []string, item *yaml.Node, depth int) (start, end int) {
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	for start = item.Line - 1; start > 0 && !strings.HasPrefix(lines[start][min(depth, indentOf(lines[start])):], "-"); {
		start--
	}
	end = start + 1
	for i := end; i < len(lines); i++ {
		if content := strings.TrimSpace(lines[i]); content == "" || content[0] == '#' {
			continue
		}
		if indentOf(lines[i]) <= depth {
			break
		}
		end = i + 1
	}
	return start, end
}

// rewrite serves files in JSON or with lists in brackets, which have no lines to edit. It keeps their content.
func rewrite(root *yaml.Node, section string, item *yaml.Node) ([]byte, error) {
	_, list := field(root, section)
	if list == nil {
		list = &yaml.Node{}
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: section}, list)
	}
	list.Kind, list.Tag, list.Value = yaml.SequenceNode, "", ""
	if i := indexOf(list, item); i >= 0 {
		list.Content[i] = item
	} else {
		list.Content = append(list.Content, item)
	}
	text, err := encode(root)
	if err == nil && root.Style&yaml.FlowStyle != 0 {
		return sigsyaml.YAMLToJSON(text)
	}
	return text, err
}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.Bytes(), err
}
