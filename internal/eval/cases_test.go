package eval

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bobbin/internal/llm"
	"bobbin/memory"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // unless the command line says otherwise
	m.Run()
}

func load(t *testing.T, text string) ([]Case, error) {
	path := filepath.Join(t.TempDir(), "cases.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestAMistakeGetsItsLineAndFix(t *testing.T) {
	const good = "[[case]]\nquestion = 'q'\ncalls = ['calc']\n"
	for text, want := range map[string]string{
		"":                                           "has no cases",
		"[case]\nquestion = 'q'":                     "cases.toml:1: case: must be a list of tables",
		"[[cases]]":                                  "did you mean case?",
		good + "contain = ['x']":                     "cases.toml:4: case[1].contain: unknown key; did you mean contains?",
		good + "contains = 'x'":                      "cases.toml:4: case[1].contains: must be a list",
		good + "contains = [' ']":                    "cases.toml:4: case[1].contains[1]: is blank",
		good + "name = “x”":                          "cases.toml:4: case.name: curly quotes",
		good + "matches = ['(']":                     "cases.toml:4: case[1].matches[1]: error parsing regexp",
		good + "not_calls = ['calc']":                "in calls too",
		good + "max_steps = -1":                      "1 or more",
		good + "[[case]]\nquestion = 'q'":            "cases.toml:4: case[2]: this case checks nothing",
		good + "[[case]]\nmax_steps = 1":             "cases.toml:4: case[2].question: give a question",
		good + "[[case.earlier]]\nquestion = 'help'": "cases.toml:5: case[1].earlier[1].question",
		good + "[[case.result]]\ntext = 'x'":         "name the tool",
		good + "[[case.result]]\ntool = 'x'":         "give the text",
		good + "[[case.result]]\ntool = 'x'\ntext = 'x'\narguments = 'x'": "cases.toml:7: case[1].result[1].arguments: must be JSON",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAFileFromWindowsReadsTheSameAndVariablesStayText(t *testing.T) {
	cases, err := load(t, "\uFEFF[[case]]\r\nquestion = '''a\r\n${HOME}'''\r\nchannel = 123\r\nmax_steps = 1\r\n")
	if want := []Case{{Name: "a ${HOME}", Question: "a\n${HOME}", Channel: "123", MaxSteps: 1}}; err != nil || !reflect.DeepEqual(cases, want) {
		t.Errorf("got %+v and %v", cases, err)
	}
}

func TestAnExportedTurnLoadsWhateverWasSaid(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`"`, `"""`, "'", "'''", `\`, "\n", "\r", "\r\n", "\x00", "\x7f", "\x1b", "\t", " ", "#", "${X}", "\uFEFF", "\xff", "界", "[[case]]"})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(rt *rapid.T) {
		text := texts.Draw(rt, "start") + "x" + texts.Draw(rt, "end")
		exported, err := Export([]memory.Entry{
			{Kind: memory.Overheard, Text: text},
			{Kind: memory.Asked, Turn: "1", Text: text},
			{Kind: memory.Answered, Turn: "1", Text: text},
			{Kind: memory.Asked, Turn: "2", Text: text},
			{Kind: memory.Acted, Turn: "2", Calls: []memory.Call{
				{Status: memory.Done, Call: llm.Call{Name: "look", Arguments: `{ "a": 1 }`, Result: text}},
				{Status: memory.Denied, Call: llm.Call{Name: "deploy", Arguments: "{", Result: "no"}},
				{Status: memory.Skipped, Call: llm.Call{Name: "nonesuch"}},
			}},
			{Kind: memory.Answered, Turn: "2", Text: text},
			{Kind: memory.Asked, Turn: "3", Text: "later"},
		}, "2")
		if err != nil {
			rt.Fatal(err)
		}
		text = valid(text)
		want := []Case{{
			Name: oneLine(text, nameLength), Question: text, Context: []string{text}, Earlier: []Exchange{{text, text}}, Calls: []string{"look", "deploy"}, MaxSteps: 2,
			Results: []Recorded{{"look", `{"a":1}`, text, false}, {"deploy", "", "no", true}},
		}}
		if got, err := load(t, string(exported)); err != nil || !reflect.DeepEqual(got, want) {
			rt.Fatalf("%s\ngave %+v and %v", exported, got, err)
		}
	})
}

func TestATurnWithNoQuestionIsNotExported(t *testing.T) {
	if _, err := Export([]memory.Entry{{Kind: memory.Answered, Turn: "1", Text: "a"}}, "1"); err == nil {
		t.Error("it was exported")
	}
}
