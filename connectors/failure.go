package connectors

import (
	"encoding/json"
	"errors"

	"github.com/gatehouse/gatehouse/proto"
)

// Failure is an error with two voices kept apart. The agent takes Message for
// Gatehouse's own words, so nothing that a server or a page wrote may be in
// it. Cause may hold anything, and reaches the agent as an untrusted result.
type Failure struct {
	Status  proto.Status
	Message string
	Cause   error
}

// Fail says that the action did not happen, and what to do next. cause may be nil.
func Fail(message string, cause error) error { return &Failure{proto.Error, message, cause} }

// Unknown says that the action may have happened, and must not be repeated blindly.
func Unknown(message string, cause error) error { return &Failure{proto.Unknown, message, cause} }

func (f *Failure) Error() string {
	if f.Cause == nil {
		return f.Message
	}
	return f.Message + ": " + f.Cause.Error()
}

func (f *Failure) Unwrap() error { return f.Cause }

// outcome turns any error into an answer. The text of an error that is not a
// Failure is of unknown origin, so it counts as text from outside.
func outcome(err error) proto.Outcome {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		failure = &Failure{proto.Error, "The tool failed; result.error says how.", err}
	}
	out := proto.Outcome{Status: failure.Status, Message: failure.Message}
	if failure.Cause != nil {
		out.Result, _ = json.Marshal(map[string]string{"error": failure.Cause.Error()}) // strings always encode
	}
	return out
}
