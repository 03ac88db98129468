package ui

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/engine"
)

func samplePlan(changes ...*engine.Change) *engine.Plan {
	return &engine.Plan{ID: "1f", Caller: "arn:aws:iam::111122223333:role/platform", Changes: changes,
		Subject: engine.Subject{Name: "prod", Provider: "eks", Region: "eu-central-1", Owner: "team", Account: "111122223333"}}
}

func change(action engine.Action, kind, name string, fields ...engine.FieldChange) *engine.Change {
	return &engine.Change{Action: action, Key: engine.Key{Kind: kind, Name: name}, Fields: fields,
		Destructive: kind == engine.KindNodePool && (action == engine.Delete || action == engine.Replace)}
}

func text(t *testing.T, plan *engine.Plan, verbose bool) string {
	t.Helper()
	var out strings.Builder
	if err := NewScreen(&out).Plan(NewReport([]*engine.Plan{plan}, nil), verbose); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAPlanShowsPoolsAndSumsUpThePlumbing(t *testing.T) {
	plan := samplePlan(
		change(engine.Update, engine.KindControlPlane, "prod", engine.FieldChange{Path: "version", From: `"1.32"`, To: `"1.33"`}),
		change(engine.Delete, engine.KindNodePool, "batch"),
		change(engine.Replace, engine.KindNodePool, "general", engine.FieldChange{Path: "spot", From: "false", To: "true", Replaces: true}),
	)
	for i := range 7 {
		plan.Changes = append(plan.Changes, change(engine.Update, []string{"Role", "Subnet"}[min(i, 1)], fmt.Sprint("n", i), engine.FieldChange{Path: "tags.a", To: `"b"`}))
	}
	plan.Held = []*engine.Change{change(engine.Delete, "Grant", "old")}
	plan.Unknown = []engine.Unknown{{Key: engine.Key{Kind: engine.KindChart, Name: "app"}, Reason: "no answer"}}
	plan.Notes = []string{"a note"}
	want := `Cluster prod (eks eu-central-1, owner team)
account 111122223333
caller  arn:aws:iam::111122223333:role/platform

  ~ update  ControlPlane prod
              version: "1.32" -> "1.33"
  ! DELETE  NodePool batch
  ! REPLACE NodePool general
              spot: false -> true (forces replacement)
  ~ update  7 supporting resources (--verbose lists them)
              1 Role, 6 Subnet
              changing tags.a
  ? unknown Chart app: no answer
  Held, because managementPolicies does not allow them:
    - delete  Grant old
  Note: a note

Plan: 8 to update, 1 to replace, 1 to delete, 1 held, 1 unknown.
DESTRUCTIVE: delete NodePool batch, replace NodePool general
Plan id: 1f
`
	if got := text(t, plan, false); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := text(t, plan, true); !strings.Contains(got, "~ update  Subnet n6\n              tags.a: (none) -> \"b\"") {
		t.Errorf("verbose:\n%s", got)
	}
}

func TestANewChartsValuesAreCountedUnlessAskedFor(t *testing.T) {
	plan := samplePlan(change(engine.Create, engine.KindChart, "app", engine.FieldChange{Path: "namespace", To: `"apps"`},
		engine.FieldChange{Path: "version", To: `"1.0.0"`}, engine.FieldChange{Path: "values.replicas", To: "2"}))
	if got := text(t, plan, false); !strings.Contains(got, "Chart app with 1 value\n              namespace: \"apps\", version: \"1.0.0\"\n") {
		t.Errorf("got\n%s", got)
	}
	if got := text(t, plan, true); !strings.Contains(got, " values.replicas: 2\n") {
		t.Errorf("verbose:\n%s", got)
	}
}

func TestOnlyAPlanThatKnowsAllSaysNoChanges(t *testing.T) {
	unknown, held := samplePlan(), samplePlan()
	unknown.Unknown = []engine.Unknown{{Reason: "no answer"}}
	held.Held = []*engine.Change{change(engine.Create, engine.KindNodePool, "a")}
	for plan, want := range map[*engine.Plan]bool{samplePlan(): true, unknown: false, held: false} {
		var md strings.Builder
		err := Markdown(&md, NewReport([]*engine.Plan{plan}, nil), false)
		if got := text(t, plan, false); strings.Contains(got, "No changes") != want || strings.Contains(md.String(), "No changes") != want || err != nil {
			t.Errorf("got %v and\n%s\n%s", err, got, &md)
		}
	}
}

func TestUsersTextStaysTextAndFits(t *testing.T) {
	const odd = "\x1b[2J\r\n```\n# @all <b>`x`\u009b\u202e"
	plan := samplePlan(change(engine.Delete, engine.KindNodePool, odd, engine.FieldChange{Path: odd, From: engine.Text("", odd+strings.Repeat("界", 90), 0).Value}))
	plan.Notes, plan.Caller = []string{odd}, strings.Repeat("long", 50)
	report := NewReport([]*engine.Plan{plan}, []Failure{{odd, odd}})
	var md, data strings.Builder
	if mdErr, jsonErr := Markdown(&md, report, true), JSON(&data, report); mdErr != nil || jsonErr != nil {
		t.Fatal(mdErr, jsonErr)
	}
	plain := text(t, plan, true)
	for _, out := range []string{plain, md.String(), data.String()} {
		if strings.ContainsAny(out, "\x1b\r\u009b\u202e") || strings.Contains(out, "\n# @all") {
			t.Errorf("control characters in %q", out)
		}
	}
	for line := range strings.Lines(plain) {
		if columns(strings.TrimSuffix(line, "\n")) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	if strings.Count(plain, "界") != 90 {
		t.Errorf("a value was cut:\n%s", plain)
	}
	if strings.Count(md.String(), "\n```") != 2 || !strings.Contains(md.String(), "Note: ```` "+Clean(odd)+" ````\n") {
		t.Errorf("text left its code:\n%s", &md)
	}
	var back Report
	if err := json.Unmarshal([]byte(data.String()), &back); err != nil || back.Clusters[0].Changes[0].Fields[0] != plan.Changes[0].Fields[0] {
		t.Errorf("the JSON reads back differently: %v\n%s", err, &data)
	}
}
