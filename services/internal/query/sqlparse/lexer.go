package sqlparse

import (
	"fmt"
	"regexp"
	"strings"
)

type tokenKind int

const (
	end tokenKind = iota
	word
	quotedName
	text
	number
	symbol
)

type token struct {
	kind tokenKind
	text string
}

// One group for each kind of token after end, in order.
var tokenPattern = regexp.MustCompile("^(?:([\\pL_][\\pL\\pN_]*)|(`(?:[^`]|``)*`|\"(?:[^\"]|\"\")*\")|('(?:[^']|'')*')|" +
	`((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(<=|>=|<>|!=|==|[-+=<>(),.]))`)

func lex(source string) ([]token, error) {
	var tokens []token
	for rest := strings.TrimSpace(source); rest != ""; {
		groups := tokenPattern.FindStringSubmatch(rest)
		if groups == nil {
			return nil, fmt.Errorf("cannot read %.20q", rest)
		}
		next := token{kind: word, text: groups[0]}
		for groups[next.kind] == "" {
			next.kind++
		}
		if next.kind == quotedName || next.kind == text {
			quote := next.text[:1]
			next.text = strings.ReplaceAll(next.text[1:len(next.text)-1], quote+quote, quote)
		}
		tokens, rest = append(tokens, next), strings.TrimSpace(rest[len(groups[0]):])
	}
	return append(tokens, token{kind: end}), nil
}
