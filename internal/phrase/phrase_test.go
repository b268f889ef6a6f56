package phrase

import (
	"strings"
	"testing"
)

func TestEveryPhraseHasBothLanguagesWithTheSameBlanks(t *testing.T) {
	for p, w := range wordings {
		if w.english == "" || !isChinese(w.chinese) || strings.Count(w.english, "%s") != strings.Count(w.chinese, "%s") {
			t.Errorf("phrase %d is %+v", p, w)
		}
	}
}

func TestTheLanguageFollowsTheSample(t *testing.T) {
	for sample, chinese := range map[string]bool{
		"北京现在多少度？": true, "怎么用 kubectl 部署？": true,
		"": false, "What is the weather in 北京 today?": false, "東京の天気は？": false,
	} {
		if got := Thinking.For(sample) == "思考中…"; got != chinese {
			t.Errorf("%q gets %q", sample, Thinking.For(sample))
		}
	}
}
