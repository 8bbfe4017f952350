package egress

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

func TestCodesAreRemovedAtAnyDepthOfAMessage(t *testing.T) {
	const sentence = "Your verification code is 482913."
	for padding := range 150 { // lengths cross from one byte to two, and look like letters
		inbox, err := structpb.NewStruct(map[string]any{"mail": []any{1.5, true, sentence + strings.Repeat(".", padding), "Order 771204 has shipped."}})
		if err != nil {
			t.Fatal(err)
		}
		message, _ := proto.Marshal(inbox)
		if err := proto.Unmarshal(removeCodes(message, protobuf), inbox); err != nil {
			t.Fatal(padding, err)
		}
		mail := inbox.AsMap()["mail"].([]any)
		if text := mail[2].(string); mail[0] != 1.5 || mail[3] != "Order 771204 has shipped." || !strings.HasPrefix(text, "Your") || strings.Contains(text, "482913") {
			t.Fatalf("got %q", mail)
		}
	}
	if got := string(removeCodes([]byte(`{"text": "`+sentence+`"}`), protobuf)); !strings.HasPrefix(got, `{"text": "Your`) || strings.Contains(got, "482913") {
		t.Errorf("JSON came as %s", got)
	}
}

func TestOtherBytesOfAMessageAreKept(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 5000 {
		message := make([]byte, i%50)
		_, _ = random.Read(message)
		if got := removeCodes(message, protobuf); !bytes.Equal(got, message) {
			t.Fatalf("%x came as %x", message, got)
		}
	}
}
