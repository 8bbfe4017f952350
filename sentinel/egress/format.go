package egress

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// format is how a response is divided into pieces that can be filtered alone.
type format int

const (
	opaque format = iota
	frames
	protobuf
	events
	jsonValues
	markup
	plainText
)

const gitMedia = "application/x-git-"

func mediaOf(header http.Header) (media, parameters string) {
	media, parameters, _ = strings.Cut(strings.ToLower(header.Get("Content-Type")), ";")
	return strings.TrimSpace(media), parameters
}

// formatOf looks into a body that is labelled as binary if codes are to be removed from it.
// A file store gives text any type, even one that the client names.
func (x *exchange) formatOf(header http.Header, body io.Reader) (io.Reader, format) {
	media, _ := mediaOf(header)
	switch format := labelled(header); {
	case format != opaque || !x.filters():
		return body, format
	case hasAny(media, strings.HasSuffix, "protobuf", "/proto"):
		return body, protobuf
	case strings.HasPrefix(media, gitMedia) && (strings.HasSuffix(x.path, "/info/refs") || policy.GitService(x.path) != ""):
		return body, opaque // lines of text that state their lengths come before its pack
	}
	return sniff(body, media)
}

func labelled(header http.Header) format {
	switch media, parameters := mediaOf(header); {
	case framed(header):
		return frames
	case media == "text/event-stream":
		return events
	case strings.Contains(media, "json"):
		return jsonValues
	case media == "text/html" || media == "application/xhtml+xml":
		return markup
	case strings.HasSuffix(media, "/octet-stream"):
		return opaque
	case media == "" || strings.Contains(parameters, "charset") && !strings.HasPrefix(media, gitMedia),
		hasAny(media, strings.HasPrefix, "text/", "message/", "multipart/"),
		hasAny(media, strings.HasSuffix, "xml", "yaml", "javascript", "urlencoded"):
		return plainText
	}
	return opaque
}

// sniff goes by the first bytes to arrive.
func sniff(body io.Reader, label string) (io.Reader, format) {
	buffered := bufio.NewReader(body)
	_, err := buffered.Peek(1)
	if err != nil {
		return &pieces{err: err}, opaque
	}
	start, _ := buffered.Peek(buffered.Buffered()) // it has that much
	switch media := http.DetectContentType(start); {
	case media == "application/pdf" && media == label: // it may well begin with text
		return buffered, opaque
	case strings.HasPrefix(media, "text/html"):
		return buffered, markup
	// Text may happen to begin like a file of another kind, as "BMW" does like a bitmap.
	case strings.HasPrefix(media, "text/"), !bytes.ContainsFunc(start, isControl):
		return buffered, plainText
	}
	return buffered, opaque
}

// isControl is true of a character that text does not have.
func isControl(c rune) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' }
