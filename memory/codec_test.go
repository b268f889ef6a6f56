package memory

import (
	"testing"
	"time"
)

func TestRecordsAreStoredAsEncodingJSONSpellsThem(t *testing.T) {
	data, err := Encode(Call{Took: time.Second})
	if want := `{"id":"","name":"","arguments":"","took":1000000000}`; err != nil || string(data) != want {
		t.Fatalf("got %s, want %s: %v", data, want, err)
	}
	if call, err := Decode[Call](data); err != nil || call.Took != time.Second {
		t.Errorf("read back %+v: %v", call, err)
	}
}
