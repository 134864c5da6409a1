// Package manualtest reads the manual, README.md and docs/, so that tests can hold it to the code.
// It imports nothing of Serac's: each check lives in the package that knows the truth.
package manualtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// Passage is a part of a page. Its Place is the file and line.
type Passage struct{ Place, Text string }

// Block is fenced code.
type Block struct {
	Passage
	Language string
}

// Page is one Markdown file.
type Page struct {
	// Name is the path from the repository's root.
	Name   string
	Blocks []Block
	// Spans are the words in backticks.
	Spans   []Passage
	links   []Passage
	anchors map[string]bool
	rows    []Row
}

// Pages reads the whole manual.
func Pages(t testing.TB) []*Page {
	files, err := filepath.Glob(filepath.Join(root(t), "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	pages := []*Page{Read(t, "README.md")}
	for _, file := range files {
		pages = append(pages, Read(t, "docs/"+filepath.Base(file)))
	}
	return pages
}

// Read takes a path from the repository's root.
func Read(t testing.TB, name string) *Page {
	source, err := os.ReadFile(filepath.Join(root(t), name))
	require.NoError(t, err)
	page := &Page{Name: name, anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	walk(document, func(node ast.Node) { page.add(node, source) })
	return page
}

func (p *Page) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Heading:
		p.addAnchor(plain(node, source))
	case *ast.Link:
		p.links = append(p.links, Passage{p.place(node, source), string(node.Destination)})
	case *ast.Image:
		p.links = append(p.links, Passage{p.place(node, source), string(node.Destination)})
	case *ast.CodeSpan:
		p.Spans = append(p.Spans, Passage{p.place(node, source), plain(node, source)})
	case *ast.FencedCodeBlock:
		p.Blocks = append(p.Blocks, Block{Passage{p.place(node, source), string(node.Lines().Value(source))}, string(node.Language(source))})
	case *tables.TableRow:
		p.rows = append(p.rows, readRow(node, p.place(node.FirstChild(), source), source))
	}
}

var punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)

// addAnchor names a heading as GitHub does.
func (p *Page) addAnchor(heading string) {
	base := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := base
	for repeat := 1; p.anchors[anchor]; repeat++ {
		anchor = fmt.Sprintf("%s-%d", base, repeat)
	}
	p.anchors[anchor] = true
}

func (p *Page) place(node ast.Node, source []byte) string {
	return fmt.Sprintf("%s:%d", p.Name, 1+bytes.Count(source[:max(node.Pos(), 0)], []byte("\n")))
}

// plain returns a node's words without their markup.
func plain(node ast.Node, source []byte) string {
	var words strings.Builder
	walk(node, func(part ast.Node) {
		if part, isText := part.(*ast.Text); isText {
			words.Write(part.Value(source))
		}
	})
	return strings.ReplaceAll(words.String(), "\n", " ")
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}

func root(t testing.TB) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the working directory is outside the repository")
	return ""
}
