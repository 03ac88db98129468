package hcleval

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/crypto/ssh"
)

// FileTextRefused is the message for the text of a file in a field that plans would show it in.
const FileTextRefused = "comes from the text of a file, which could be a secret and would show in plans; " +
	"write the value here, pass it with --var, or read settings with jsondecode or yamldecode"

var (
	secretName = regexp.MustCompile(`(?i)(^|/)\.|\.tfstate|\.tfvars|credential|secret|kubeconfig`)
	secretText = regexp.MustCompile(`PRIVATE KEY-----|(?i:(secret_?access_?key|client_?secret|client-key-data)"?\s*[=:])`)
)

// read returns a file that a module may read: one of its own that holds no known kind of secret, or a public SSH key.
// A file that someone else wrote can then not carry this machine's credentials into a plan.
func (e *evaluator) read(name string) ([]byte, error) {
	folder, err := realPath(e.Folder)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(folder, name)
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := e.Getenv("HOME")
		path = filepath.Join(home, rest)
	} else if filepath.IsAbs(name) {
		path = name
	}
	refusal := errors.New("lies outside the module's folder; move it there, or pass its value with --var")
	publicKey := filepath.Ext(path) == ".pub"
	// Before the file system is asked, so that the answer does not tell which files exist elsewhere.
	if relative, err := filepath.Rel(folder, path); !publicKey && (err != nil || !filepath.IsLocal(relative)) {
		return nil, refusal
	}
	if path, err = realPath(path); err != nil {
		return nil, err
	}
	relative, err := filepath.Rel(folder, path)
	own := err == nil && filepath.IsLocal(relative)
	if own {
		refusal = errors.New("looks like a secret, by its name or its text, and Davit puts none in a plan; use a file that holds none")
	}
	plain := own && !secretName.MatchString(filepath.ToSlash(relative))
	if !plain && !publicKey {
		return nil, refusal
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if secretText.Match(text) || !plain && !isPublicKey(text) {
		return nil, refusal
	}
	return text, nil
}

func isPublicKey(text []byte) bool {
	_, _, _, _, err := ssh.ParseAuthorizedKey(text)
	return err == nil && !bytes.Contains(bytes.TrimSpace(text), []byte("\n"))
}

var errMissing = errors.New("cannot be read; check the path, which starts at the module's folder, and its permissions")

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", errMissing
	}
	return path, nil
}

func readText(path string) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeType != 0 {
		return nil, errMissing
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, errMissing
	}
	defer opened.Close()
	text, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	switch {
	case err != nil:
		return nil, errMissing
	case len(text) > maxFileSize:
		return nil, errors.New(tooLarge)
	case !utf8.Valid(text):
		return nil, errors.New("is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}

// fileSteps is the charge for going to the file system.
const fileSteps = 100

func (e *evaluator) file(args []cty.Value) (cty.Value, error) {
	name := args[0].AsString()
	e.charge(e.current, fileSteps)
	text, err := e.read(name)
	switch {
	case errors.Is(err, errMissing):
		// An error, so that try can fall back.
		return cty.NilVal, errors.New(name + " " + err.Error())
	case err != nil && e.fileUses == 0:
		return unknown("needs the file %s, which %v", name, err), nil
	case err != nil:
		// The name itself may be the text of a file.
		return unknown("needs the file that is read at %s, which %v", where(e.current), err), nil
	}
	return cty.StringVal(string(text)).Mark(fromFile{}), nil
}

func (e *evaluator) fileExists(args []cty.Value) (cty.Value, error) {
	text, err := e.file(args)
	if err == nil && !text.IsKnown() {
		return text, nil
	}
	return cty.BoolVal(err == nil), nil
}

func (e *evaluator) templateFile(args []cty.Value) (cty.Value, error) {
	if t := args[1].Type(); !t.IsMapType() && !t.IsObjectType() {
		return cty.NilVal, errors.New("its second argument is not a map of values")
	}
	marked, err := e.file(args[:1])
	if err != nil || !marked.IsKnown() {
		return marked, err
	}
	text, _ := marked.Unmark()
	file := File{filepath.Join(e.Folder, args[0].AsString()), []byte(text.AsString())}
	if !e.charge(e.current, len(file.Text)/4) {
		return cty.DynamicVal, nil
	}
	if fault := screen(file, hclsyntax.LexTemplate); fault != nil {
		return failed("a template", *fault), nil
	}
	template, diagnostics := hclsyntax.ParseTemplate(file.Text, file.Name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return failed("a template", syntaxErrors(file, diagnostics)[0]), nil
	}
	scope := e.root.NewChild()
	scope.Variables = args[1].AsValueMap()
	for _, reference := range template.Variables() {
		if !inScope(scope, reference.RootName()) {
			return failed("a template", remark(reference.SourceRange(), "it uses %s, which templatefile is not given; add it, or write $${ for a literal ${", reference.RootName())), nil
		}
	}
	value, fault := e.value(template, scope)
	if fault != nil {
		return failed("a template", *fault), nil
	}
	return value.Mark(fromFile{}), nil
}
