package terraform

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Files renders the module, by paths with slashes. Call it once, when the module is complete.
func (m *Module) Files() map[string][]byte {
	settings := m.newBlock("terraform").Text("required_version", ">= 1.11")
	required, main := settings.Block("required_providers"), []*Block{settings}
	for _, name := range slices.Sorted(maps.Keys(m.providers)) {
		required.Map(name, map[string]string{"source": "registry.terraform.io/hashicorp/" + name, "version": "~> " + pinned[name]})
		main = append(main, m.providers[name])
	}
	if len(m.locals.items) > 0 {
		main = append(main, m.locals)
	}
	var imports, overrides []*Block
	d := dependencies{m, map[*Block][]*Block{}, map[*Block]map[*Block]bool{}}
	for _, b := range m.blocks {
		if len(b.ignored) > 0 || b.protected {
			lifecycle := b.Block("lifecycle").Flag("prevent_destroy", b.protected)
			if len(b.ignored) > 0 {
				lifecycle.set("ignore_changes", traversals(b.ignored))
			}
		}
		if d.reach(b); len(d.explicit[b]) > 0 {
			b.set("depends_on", listOf(d.explicit[b], func(other *Block) value { return value{source: other.address} }))
		}
		if b.importID != "" && len(b.deferred) > 0 {
			override := m.newBlock(b.header)
			override.Block("lifecycle").set("ignore_changes", traversals(slices.Concat(b.ignored, b.deferred)))
			overrides = append(overrides, override)
		}
		if b.importID != "" {
			imports = append(imports, m.newBlock("import").Text("to", Ref(b.address)).Text("id", b.importID))
		}
	}
	id := m.Cluster
	heading := []string{"Cluster " + id.Name + " of " + id.Owner + " on " + id.Provider + " in " + id.Region + ", exported by Davit."}
	for _, note := range m.Notes {
		heading = append(heading, "Note: "+note+".")
	}
	m.render("main.tf", append(main, m.blocks...), heading...)
	m.render("variables.tf", m.variables)
	m.render("outputs.tf", m.outputs)
	m.render("imports.tf", imports, "Delete this file after the first apply.")
	m.render("imports_override.tf", overrides, "Providers do not import these attributes, and would plan to set them to what they already are.",
		"Delete this file after the first apply. Until then, changes of them have no effect.")
	return m.files
}

func traversals(names []string) value {
	return listOf(names, func(name string) value { return value{source: name} })
}

func (m *Module) render(name string, blocks []*Block, comments ...string) {
	if len(blocks) == 0 {
		return
	}
	var p printer
	for _, comment := range comments {
		p.comment(comment)
	}
	for _, b := range blocks {
		if len(p.tokens) > 0 {
			p.newline()
		}
		p.block(b)
	}
	file := hclwrite.NewEmptyFile()
	file.Body().AppendUnstructuredTokens(p.tokens)
	m.files[name] = file.Bytes()
}

// printer gives hclwrite the tokens that it lays a file out by. An expression of one line is a single token,
// which spares lexing it again.
type printer struct {
	tokens hclwrite.Tokens
	spare  []hclwrite.Token
}

func (p *printer) add(kind hclsyntax.TokenType, text string) {
	if len(p.spare) == 0 {
		p.spare = make([]hclwrite.Token, 128)
	}
	p.spare[0] = hclwrite.Token{Type: kind, Bytes: []byte(text)}
	p.tokens, p.spare = append(p.tokens, &p.spare[0]), p.spare[1:]
}

func (p *printer) newline() { p.add(hclsyntax.TokenNewline, "\n") }

func (p *printer) comment(text string) {
	p.add(hclsyntax.TokenComment, "# "+strings.Join(strings.Fields(text), " ")+"\n")
}

func (p *printer) block(b *Block) {
	p.add(hclsyntax.TokenIdent, b.header)
	p.add(hclsyntax.TokenOBrace, "{")
	if len(b.items) > 0 {
		p.newline()
	}
	apart := func(it item) bool { return it.comment == "" && (it.value.source == "" || it.name == "depends_on") }
	for i, it := range b.items {
		if i > 0 && b.items[i-1].comment == "" && (apart(it) || apart(b.items[i-1]) || it.comment != "") {
			p.newline()
		}
		p.item(it)
	}
	p.add(hclsyntax.TokenCBrace, "}")
	p.newline()
}

func (p *printer) item(it item) {
	switch {
	case it.block != nil:
		p.block(it.block)
	case it.comment != "":
		p.comment(it.comment)
	default:
		p.add(hclsyntax.TokenIdent, it.name)
		p.add(hclsyntax.TokenEqual, "=")
		p.value(it.value)
		p.newline()
	}
}

func (p *printer) value(v value) {
	if v.source != "" {
		p.add(hclsyntax.TokenIdent, v.open+v.source+v.close)
		return
	}
	if v.open != "" {
		p.add(hclsyntax.TokenOParen, v.open)
	}
	if v.list != nil {
		p.add(hclsyntax.TokenOBrack, "[")
		p.newline()
		for _, element := range v.list {
			p.value(element)
			p.add(hclsyntax.TokenComma, ",")
			p.newline()
		}
		p.add(hclsyntax.TokenCBrack, "]")
	} else {
		p.add(hclsyntax.TokenOBrace, "{")
		p.newline()
		for _, entry := range v.object {
			p.item(entry)
		}
		p.add(hclsyntax.TokenCBrace, "}")
	}
	if v.close != "" {
		p.add(hclsyntax.TokenCParen, v.close)
	}
}
