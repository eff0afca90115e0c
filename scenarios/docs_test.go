package scenarios

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tpviz/tpviz/internal/setting"
)

var update = flag.Bool("update", false, "rewrite the table of settings in docs/scenarios.md")

func readDocPage(t *testing.T, name string) string {
	text, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestReferenceListsEverySetting(t *testing.T) {
	var table strings.Builder
	table.WriteString("| Setting | Values | Default | Meaning |\n|---|---|---|---|\n")
	for id := range setting.ID(setting.Count) {
		spec := setting.Table[id]
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", id, id.DescribeRange(), cmp.Or(spec.DefaultNote, id.Format(spec.Default)), spec.Help)
	}
	actual := readDocPage(t, "scenarios.md")
	expected := regexp.MustCompile(`\| Setting \| Values .*\n(\|.*\n)*`).ReplaceAllLiteralString(actual, table.String())
	if *update {
		if err := os.WriteFile("../docs/scenarios.md", []byte(expected), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !strings.Contains(actual, table.String()) {
		t.Error("docs/scenarios.md is out of date; run: go test ./scenarios -run Reference -update")
	}
}

func TestDocExamplesResolve(t *testing.T) {
	examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(readDocPage(t, "scenarios.md")+readDocPage(t, "workshop.md"), -1)
	if len(examples) == 0 {
		t.Fatal("the docs contain no TOML examples")
	}
	for _, example := range examples {
		mustResolve(t, example[1], newMachine(2, 1), Overrides{})
	}
}

func TestWorkshopGuideListsEveryLesson(t *testing.T) {
	guide := readDocPage(t, "workshop.md")
	for _, file := range LoadCatalogue() {
		if file.Lesson != nil && !strings.Contains(guide, "`"+file.Name+"`") {
			t.Errorf("docs/workshop.md does not mention %s", file.Name)
		}
	}
}
