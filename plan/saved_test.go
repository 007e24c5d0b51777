package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestAPlanMeansTheSameHoweverItWasSaved(t *testing.T) {
	clean := everyField(t)
	want := mustParse(t, clean)
	edit := func(pairs ...string) string {
		source := clean
		for i := 0; i < len(pairs); i += 2 {
			if !strings.Contains(source, pairs[i]) {
				t.Fatalf("the plan has no %q", pairs[i])
			}
			source = strings.ReplaceAll(source, pairs[i], pairs[i+1])
		}
		return source
	}
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	indented := func(indent string) string {
		data, err := json.MarshalIndent(want, "", indent)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for name, source := range map[string]string{
		"CRLF":                     edit("\n", "\r\n"),
		"byte order mark":          "\ufeff" + clean,
		"UTF-16":                   powerShell,
		"no last newline":          strings.TrimSpace(clean),
		"trailing blanks":          edit("\n", " \t \n"),
		"blank lines":              edit("\n", "\n\n  \n"),
		"tab after a colon":        edit("name: every", "name:\tevery"),
		"indented as a whole":      "    " + edit("\n", "\n    "),
		"comments":                 "# “Why”\u00a0–\ttabs too\n" + edit("\n", " # note: it's {fine\n# more\n"),
		"document markers":         "---\n" + clean + "...\n",
		"empty documents":          "---\n# Source: chart\n---\n---\n" + clean + "---\n# nothing\n",
		"directive":                "%YAML 1.2\n---\n" + clean,
		"JSON":                     indented("  "),
		"JSON with tabs":           indented("\t"),
		"colon after a bare word":  edit("- precheck", "- precheck:"),
		"empty options":            edit("- precheck", "- precheck: {}"),
		"quoted numbers":           edit("batch: 2", `batch: "2"`, "nodes: 1", "nodes: '1'", "steer: true", `steer: "true"`),
		"quoted keys":              edit("owner:", `"owner":`),
		"letter case":              edit("PreferNoSchedule", "prefernoschedule", "NoExecute", "NOEXECUTE", "Sat, Sun", "sunday, SAT", "StatefulSet", "statefulset", "halt", "Halt"),
		"space before percent":     edit("25%", "25 %"),
		"YAML 1.1 booleans":        edit("true", "yes", "false", "Off"),
		"unquoted times":           edit(`"22:00"`, "22:00", `"04:00"`, "4:00"),
		"other units":              edit("soak: 1m", "soak: 60s", "timeout: 2h", "timeout: 1h 60m", "soak: 0s", "soak: 0"),
		"date as a timestamp":      edit("2027-03-01", "2027-03-01T00:00:00Z"),
		"one item without a list":  edit("[batch/*]", "batch/*"),
		"folded text":              edit("description: Uses every field", "description: >\n  Uses every field\n "),
		"text over two lines":      edit("Uses every field", "Uses every\n  field"),
		"tags":                     edit("owner: platform", "owner: !!str platform"),
		"spaces in the selector":   edit("pool=batch", "pool = batch"),
		"anchors":                  edit("timeout: 10m", "timeout: &long 10m", "for: 10m", "for: *long"),
		"merge key":                edit("  soak: 1m\n", "  <<: {soak: 1m, timeout: 1s}\n"),
		"merge of several, anchor": edit("{effect: PreferNoSchedule, nodes: 1, batch: 2, soak: 5s}", "{<<: [&two {batch: 2}, {batch: 3, nodes: 1}], effect: PreferNoSchedule, soak: 5s}", "      batch: 2\n", "      <<: *two\n"),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := diffPlans(want, mustParse(t, source)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTextIsKeptAsTyped(t *testing.T) {
	for _, text := range []string{"true", "True", "yes", "no", "010", "0x1F", "1.10", "1e3", "1_000", "2027-03-01"} {
		p := mustParse(t, strings.ReplaceAll(head, "dedicated=batch", "gpu="+text)+
			"owner: "+text+"\nlabels: {"+text+": "+text+"}\nsteps:\n  - run: {command: [echo, "+text+"]}")
		got := []string{p.Taints[0].Value, p.Owner, p.Labels[text], p.Steps[0].Command[1]}
		if diff := cmp.Diff([]string{text, text, text, text}, got); diff != "" {
			t.Error(diff)
		}
	}
	p := mustParse(t, head+"description: It’s “ours”\u00a0– ask first\nsteps:\n  - run: {command: [at, 22:00, .inf, -1, +1, \" “x” \", '', a#b]}")
	if diff := cmp.Diff([]string{"at", "22:00", ".inf", "-1", "+1", " “x” ", "", "a#b"}, p.Steps[0].Command); diff != "" {
		t.Error(diff)
	}
	if want := "It’s “ours”\u00a0– ask first"; p.Description != want {
		t.Errorf("got %q, want %q", p.Description, want)
	}
}

func TestAScriptInABlockIsKept(t *testing.T) {
	p := mustParse(t, head+"steps:\n  - run:\n      command:\n        - sh\n        - -c\n        - |\n          if true; then\n          \techo \"${TAINTCTL_NODE}\" # here\n          fi\n          ---\n  - untaint")
	if got, want := p.Steps[0].Command[2], "if true; then\n\techo \"${TAINTCTL_NODE}\" # here\nfi\n---\n"; got != want || len(p.Steps) != 2 {
		t.Errorf("got %q and %d steps, want %q and 2", got, len(p.Steps), want)
	}
}

// Not every YAML library reads these: go.yaml.in/yaml/v3 refuses both.
func TestQuestionMarksInBracketsAndSurrogatePairsAreRead(t *testing.T) {
	p := mustParse(t, head+`description: "\ud83d\ude80"`+"\nintended: [shop/web-?]\nsteps:\n  - run: {command: [curl, http://lb/drain?now=1]}")
	if diff := cmp.Diff([]string{"🚀", "shop/web-?", "http://lb/drain?now=1"}, []string{p.Description, p.Intended[0], p.Steps[0].Command[1]}); diff != "" {
		t.Error(diff)
	}
}
