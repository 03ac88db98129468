package hcleval_test

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestFileFunctionsKeepSecretsOut(t *testing.T) {
	public, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		t.Fatal(err)
	}
	home, key := t.TempDir(), string(ssh.MarshalAuthorizedKey(public))
	write(t, home, map[string]string{
		"outside": "hunter2", ".ssh/id.pub": key, ".ssh/false.pub": "hunter2\n" + key,
		"module/run.sh": "#!/bin/sh", "module/run.tftpl": "hello ${name}", "module/pools.yaml": "size: 3", "module/self.tftpl": `${templatefile("self.tftpl", {})}`,
		"module/plain": "hunter2", "module/.env": "hunter2", "module/terraform.tfstate": "hunter2", "module/key.json": `{"k": "-----BEGIN PRIVATE KEY-----hunter2"}`,
	})
	m := module{folder: filepath.Join(home, "module"), env: map[string]string{"HOME": home}}
	if err := os.Symlink("../outside", filepath.Join(m.folder, "link")); err != nil {
		t.Fatal(err)
	}
	for expression, expected := range map[string]string{
		`file("${path.module}/run.sh")`:             "file:#!/bin/sh",
		`upper(trimspace(file("run.sh")))`:          "file:#!/BIN/SH",
		`[for l in split("/", file("run.sh")) : l]`: "[file:#! file:bin file:sh]",
		`templatefile("run.tftpl", { name = "x" })`: "file:hello x",
		`yamldecode(file("pools.yaml")).size`:       "3",
		`file(pathexpand("~/.ssh/id.pub"))`:         "file:" + key,
		`[fileexists("run.sh"), fileexists("no")]`:  "[true false]",
		`try(file("no"), "none")`:                   "none",

		`file("../outside")`:              "!needs the file ../outside, which lies outside the module's folder...",
		`file("~/outside")`:               "!needs the file ~/outside, which lies outside...",
		`file("` + home + `/outside")`:    "!needs the file " + home + "/outside, which lies outside...",
		`fileexists("../absent")`:         "!needs the file ../absent, which lies outside...",
		`file("link")`:                    "!needs the file link, which lies outside...",
		`file("~/.ssh/false.pub")`:        "!needs the file ~/.ssh/false.pub, which lies outside...",
		`file(".env")`:                    "!needs the file .env, which looks like a secret...",
		`file("terraform.tfstate")`:       "!needs the file terraform.tfstate, which looks like a secret...",
		`jsondecode(file("key.json")).k`:  "!needs the file key.json, which looks like a secret...",
		`{ (file("plain")) = 1 }`:         "!comes from the text of a file...",
		`tonumber(file("plain"))`:         "!invalid function argument",
		`file(file("plain"))`:             "!error in function call",
		`file("../${file("plain")}")`:     "!needs the file that is read at main.tf:3...",
		`templatefile("run.tftpl", {})`:   "!needs a template, which fails at " + m.folder + "/run.tftpl:1: it uses name...",
		`templatefile("self.tftpl", {})`:  "1: chains more than the limit...",
		`templatefile(file("plain"), {})`: "!error in function call",
	} {
		got := m.valueOf(expression)
		if want(t, expression, got, expected); strings.Contains(got, "hunter2") {
			t.Errorf("%s shows the secret", expression)
		}
	}
}
