package inspect

import (
	"net/http"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// maxTokens also bounds how deep the parser can recurse.
const maxTokens = 20_000

// readGraphQL looks only at the usual paths. Elsewhere a "query" field could be
// put beside anything, to pass a write off as a fetch.
func (r *Report) readGraphQL(request *Request) {
	a := &r.Action
	if !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodPost}, a.Method) || !policy.GraphQLPath(a.Path) {
		return
	}
	documents, plain := r.graphQLDocuments()
	if len(documents) == 0 {
		return
	}
	var mutations []string
	parsed := true
	for _, text := range documents {
		found, ok := mutationsOf(text)
		mutations, parsed = append(mutations, found...), parsed && ok
	}
	if !plain || !parsed || WebSocket(request.Header) {
		if a.Opaque = true; !parsed || len(mutations) > 0 {
			a.Class = proto.Write
		}
		return
	}
	slices.Sort(mutations)
	a.GraphQL, a.Class = &policy.GraphQL{Mutations: slices.Compact(mutations)}, proto.Fetch
	if len(mutations) > 0 {
		a.Class = proto.Write
	}
}

// graphQLDocuments finds every document in a request. plain says that there is
// nothing else in it, such as the name of a stored document.
func (r *Report) graphQLDocuments() (documents []string, plain bool) {
	plain = !r.Action.Opaque
	if r.media == "application/graphql" && !r.Unreadable && r.json == nil {
		documents, plain = []string{string(r.Body)}, true
	}
	for field := range r.Fields(1) {
		switch {
		case field.Name == "query":
			documents = append(documents, field.Value())
		case field.Name == "variables" || field.Name == "operationname":
		case field.Where == InForm && r.json != nil && field.Name[:min(1, len(field.Name))] == "{":
			// JSON that was sent with curl's default type.
		default:
			plain = false
		}
	}
	return documents, plain
}

// mutationsOf lists the top-level fields of every mutation in a document,
// whichever operation the request names.
func mutationsOf(text string) (names []string, ok bool) {
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxTokens)
	if err != nil || len(document.Operations) == 0 {
		return nil, false
	}
	fragments := map[string][]ast.SelectionSet{}
	for _, fragment := range document.Fragments {
		fragments[fragment.Name] = append(fragments[fragment.Name], fragment.SelectionSet)
	}
	var sets []ast.SelectionSet
	for _, operation := range document.Operations {
		if operation.Operation == ast.Mutation {
			sets = append(sets, operation.SelectionSet)
		}
	}
	for i := 0; i < len(sets); i++ {
		for _, selection := range sets[i] {
			switch selection := selection.(type) {
			case *ast.Field:
				names = append(names, selection.Name)
			case *ast.InlineFragment:
				sets = append(sets, selection.SelectionSet)
			case *ast.FragmentSpread:
				sets = append(sets, fragments[selection.Name]...)
				delete(fragments, selection.Name)
			}
		}
	}
	return names, len(sets) == 0 || len(names) > 0
}
