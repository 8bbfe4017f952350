package control

import "encoding/json"

// Argv is a command. It travels as bytes, since JSON would mend an argument
// that is not UTF-8.
type Argv []string

// MarshalJSON implements json.Marshaler.
func (a Argv) MarshalJSON() ([]byte, error) {
	words := make([][]byte, len(a))
	for i, word := range a {
		words[i] = []byte(word)
	}
	return json.Marshal(words)
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Argv) UnmarshalJSON(data []byte) error {
	var words [][]byte
	err := json.Unmarshal(data, &words)
	for _, word := range words {
		*a = append(*a, string(word))
	}
	return err
}
