package load

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/v1alpha1"
	"davit.dev/davit/internal/provider"
)

// secret is a Secret document. It stays undecoded until a reference asks for one of its keys,
// so no message can quote it, and an encrypted one that nothing uses does no harm.
type secret struct{ root *yaml.Node }

func (s *secret) name() name {
	return name{childText(s.root, "metadata", "namespace"), childText(s.root, "metadata", "name")}
}

// foreignSecret gives the secret of an outside format the shape of a Secret.
func foreignSecret(name string, data map[string]string) *secret {
	mapping := func(key string, value *yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{jsonNode(key), value}}
	}
	values := &yaml.Node{Kind: yaml.MappingNode}
	for key, value := range data {
		values.Content = append(values.Content, jsonNode(key), jsonNode(value))
	}
	root := mapping("metadata", mapping("name", jsonNode(name)))
	root.Content = append(root.Content, jsonNode("stringData"), values)
	return &secret{root}
}

// secretsOf resolves an object's references when they are asked for.
func (l *linker) secretsOf(o *object) provider.Secrets {
	from, namespace, secrets := o.source().file, o.Value.GetNamespace(), l.secrets
	return func(_ context.Context, ref v1alpha1.SecretRef) ([]byte, error) {
		switch {
		case ref.Env != "":
			value, set := os.LookupEnv(ref.Env)
			if !set {
				return nil, fmt.Errorf("the environment variable %s is not set; set it to the secret", ref.Env)
			}
			return []byte(value), nil
		case ref.File != "":
			value, err := os.ReadFile(from.resolve(ref.File))
			if err != nil {
				return nil, fmt.Errorf("%s %s", from.resolve(ref.File), unreadable(err))
			}
			return value, nil
		}
		wanted := name{cmp.Or(ref.Namespace, namespace), ref.Name}
		doc := lookUp(secrets, wanted)
		if doc == nil {
			return nil, fmt.Errorf("the Secret %s is not in the files; pass it with another -f, which can be - for standard input", wanted)
		}
		return secretKey(doc, ref.Key)
	}
}

func secretKey(doc *document, key string) ([]byte, error) {
	root := doc.value.(*secret).root
	// A locator of its own, since clusters ask side by side.
	fail := func(at v1alpha1.Path, message string) ([]byte, error) {
		place := doc.file.at((&locator{root: root}).locate(at))
		place.Path = at
		return nil, Problem{place, message}
	}
	if child(root, "sops") != nil {
		return fail("sops", "the Secret is encrypted; decrypt it and pass it with -f -")
	}
	for _, section := range []v1alpha1.Path{"stringData", "data"} {
		value := child(root, string(section), key)
		switch {
		case value == nil:
			continue
		case value.Kind != yaml.ScalarNode || isNull(value) || !strings.HasPrefix(value.ShortTag(), "!!"):
			return fail(section.Key(key), "is not text; put the value in quotes")
		case section == "stringData":
			return []byte(value.Value), nil
		}
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value.Value), ""))
		if err != nil {
			return fail(section.Key(key), "is not base64; encode it, or move it to stringData")
		}
		return decoded, nil
	}
	return fail("", fmt.Sprintf("the Secret has no key %q; add it, or correct the reference", key))
}
