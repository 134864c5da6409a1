package sqlparse

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSQL   = 1 << 20
	maxDepth = 200
)

var (
	// ErrLimit is the cause when SQL is refused for its size or depth.
	ErrLimit    = errors.New("the limit")
	errTooLong  = fmt.Errorf("the SQL is longer than %w of 1 MiB", ErrLimit)
	errTooDeep  = fmt.Errorf("the SQL is nested deeper than %w of %d levels", ErrLimit, maxDepth)
	errUnclosed = errors.New("a quote or comment in the SQL is never closed")
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	quotedName
	text
	number
	symbol
	parameter
	// encoded is a literal whose value is not read, such as X'00'.
	encoded
)

type token struct {
	kind tokenKind
	role role
	// doubleQuoted marks a quoted name that Spark would take for a string.
	doubleQuoted bool
	// closer is the index of the token that closes a bracket, or of the end if none does.
	closer int32
	// text is without its quotes and escapes.
	text string
	// key is a word in lower case, or a symbol. Other tokens have none.
	key string
}

type lexer struct {
	dialect
	source string
	at     int
}

// lex appends the tokens and then an end. It reports the text as cut if it was said to be, or leaves a bracket open.
func lex(tokens []token, source string, d dialect, cut bool) (_ []token, isCut bool, err error) {
	l := lexer{dialect: d, source: source}
	open := make([]int, 0, 16)
	for l.at < len(source) {
		start := l.at
		next, closed := l.next()
		switch {
		case d.strict && (!closed || next.kind > symbol):
			return nil, false, fmt.Errorf("cannot read %.20q", strings.TrimSpace(source[start:]))
		case !closed && !cut:
			return nil, false, errUnclosed
		case next.kind == end, cut && l.at == len(source) && next.kind != symbol:
			continue
		case next.opens():
			if open = append(open, len(tokens)); len(open) > maxDepth {
				return nil, false, errTooDeep
			}
		case next.closes() && len(open) > 0:
			tokens[open[len(open)-1]].closer, open = int32(len(tokens)), open[:len(open)-1]
		}
		tokens = append(tokens, next)
	}
	for _, bracket := range open {
		tokens[bracket].closer = int32(len(tokens))
	}
	return append(tokens, token{}), cut || len(open) > 0, nil
}

func (t *token) opens() bool  { return t.key == "(" || t.key == "[" || t.key == "{" }
func (t *token) closes() bool { return t.key == ")" || t.key == "]" || t.key == "}" }
func (t *token) isName() bool { return t.kind == word || t.kind == quotedName }

// next reads a token. Spaces and comments come back as an end.
func (l *lexer) next() (next token, closed bool) {
	for l.at < len(l.source)-1 && l.source[l.at] <= ' ' {
		l.at++
	}
	rest := l.source[l.at:]
	first, width := utf8.DecodeRuneInString(rest)
	switch {
	case isLetter(first):
		return l.word(rest)
	case isDigit(rest[0]), first == '.' && len(rest) > 1 && isDigit(rest[1]) && !l.followsName():
		return l.number(rest), true
	case isSpace(first):
		l.at += width
		return token{}, true
	case first == '\'', first == '"' && l.doubleQuotedStrings:
		return l.quoted(text, l.backslash)
	case first == '"', first == '`':
		return l.quoted(quotedName, ordinary)
	}
	if length, closed := l.comment(rest); length > 0 {
		l.at += length
		return token{}, closed
	}
	if body, length, closed := l.dollarQuoted(rest); length > 0 {
		l.at += length
		return token{kind: text, text: body}, closed
	}
	return l.symbol(rest, width), true
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(r rune) bool {
	return uint32(r|0x20)-'a' < 26 || r == '_' || r >= utf8.RuneSelf && unicode.IsLetter(r)
}

// isSpace includes byte order marks, and the spaces of no width that come with pasted text.
func isSpace(r rune) bool {
	return r <= ' ' || r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}

func wordLength(s string) int {
	for i, r := range s {
		if !isLetter(r) && uint32(r)-'0' >= 10 && r != '$' && (r < utf8.RuneSelf || !unicode.In(r, unicode.N, unicode.M)) {
			return i
		}
	}
	return len(s)
}

func (l *lexer) followsName() bool {
	return l.at > 0 && (wordLength(l.source[l.at-1:l.at]) > 0 || l.source[l.at-1] == '`') && !l.followsKeyword()
}

// followsKeyword tells BETWEEN.5 from sales.2024.
func (l *lexer) followsKeyword() bool {
	start := l.at
	for start > 0 && l.at-start < 8 && isLetter(rune(l.source[start-1])) {
		start--
	}
	_, found := keywords[strings.ToLower(l.source[start:l.at])]
	return found
}

func (l *lexer) word(rest string) (token, bool) {
	name := rest[:wordLength(rest)]
	l.at += len(name)
	known := classify(name)
	if after := rest[len(name):]; len(name) == 1 && !l.strict {
		switch quote := strings.HasPrefix(after, "'"); {
		case quote && known.key == "e":
			return l.quoted(text, escapes)
		case quote && known.key == "r":
			return l.quoted(text, ordinary)
		case quote && known.key == "n":
			return l.quoted(text, l.backslash)
		case quote && (known.key == "x" || known.key == "b"):
			return l.quoted(encoded, ordinary)
		case known.key == "u" && strings.HasPrefix(after, "&'"):
			l.at++
			return l.quoted(encoded, ordinary)
		}
	}
	if l.strict {
		known.role = 0
	}
	return token{kind: word, role: known.role, text: name, key: known.key}, true
}

func (l *lexer) number(rest string) token {
	digits := func(i int) int {
		for i < len(rest) && (isDigit(rest[i]) || !l.strict && rest[i] == '_' && i+1 < len(rest) && isDigit(rest[i+1])) {
			i++
		}
		return i
	}
	length := digits(0)
	whole := length
	isPart := length > 0 && l.at > 0 && l.source[l.at-1] == '.'
	if length < len(rest) && rest[length] == '.' && !isPart {
		length = digits(length + 1)
	}
	if exponent := length + 1; exponent < len(rest) && rest[length]|0x20 == 'e' {
		if rest[exponent] == '+' || rest[exponent] == '-' {
			exponent++
		}
		if digits(exponent) > exponent {
			length = digits(exponent)
		}
	}
	next := token{kind: number, text: strings.ReplaceAll(rest[:length], "_", "")}
	if !l.strict {
		suffix := rest[length : length+wordLength(rest[length:])]
		switch key := strings.ToLower(suffix); {
		case isPart:
			next = token{kind: quotedName, text: rest[:length+len(suffix)]}
		case key == "", key == "l", key == "s", key == "y", key == "d", key == "f", key == "bd":
		case next.text == "0" && strings.IndexByte("xob", key[0]) >= 0:
			next.kind = encoded
		case length > whole || keywords[key].key != "":
			suffix = ""
		default:
			next = token{kind: quotedName, text: rest[:length+len(suffix)]}
		}
		length += len(suffix)
	}
	l.at += length
	return next
}

func (l *lexer) quoted(kind tokenKind, mode backslash) (token, bool) {
	rest := l.source[l.at:]
	length, escaped, closed := quotedLength(rest, mode)
	l.at += length
	if !closed {
		return token{}, false
	}
	return token{kind: kind, text: unquote(rest[1:length-1], rest[0], escaped), doubleQuoted: rest[0] == '"'}, true
}

var longSymbols = []string{"<=>", "->>", "!~~", "<=", ">=", "<>", "!=", "==", "||", "::", "->", "=>", ":=", "|>", "<<", ">>", "**", "//", "^@", "~~", "!~", "&&", "@>", "<@"}

func (l *lexer) symbol(rest string, length int) token {
	kind := symbol
	switch rest[0] {
	case '(', ')', ',', '.', '+', ';':
	case '?':
		kind = parameter
		for length < len(rest) && isDigit(rest[length]) {
			length++
		}
	case '$':
		if kind, length = parameter, wordLength(rest); strings.HasPrefix(rest, "${") {
			if inner := 2 + wordLength(rest[2:]); strings.HasPrefix(rest[inner:], "}") {
				length = inner + 1
			}
		}
	default:
		for _, long := range longSymbols {
			if rest[0] == long[0] && strings.HasPrefix(rest, long) {
				length = len(long)
				break
			}
		}
	}
	l.at += length
	if kind == parameter {
		return token{kind: kind, text: rest[:length]}
	}
	return token{kind: kind, text: rest[:length], key: rest[:length]}
}
