// Package sarif writes results in SARIF 2.1.0, the format that code-scanning
// services read.
package sarif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Rule is one kind of result.
type Rule struct {
	ID      string
	Summary string // one line
	Help    string // the harm and the remedy
}

// A Result is one report.
type Result struct {
	Rule        string // a Rule's ID
	Level       string // "error", "warning" (the default) or "note"
	Message     string
	At          Location // without a file, the top of the project's go.mod
	Related     []Location
	Fixes       []Fix
	Fingerprint string // if set, identifies the result when its line moves
}

// A Location is a place in a file. Lines and columns count from 1, columns in
// code points; zero means unknown.
type Location struct {
	File         string // absolute, or relative to the root
	Line, Column int
	Message      string
}

// A Fix is a set of edits that belong together.
type Fix struct {
	Title string
	Edits []Edit
}

// An Edit replaces the bytes [Start, End) of a file.
type Edit struct {
	File       string
	Start, End int
	Text       string
}

type object = map[string]any

// rootID stands for the root directory, so that a log made on one machine can
// be read against a checkout on another.
const rootID = "%SRCROOT%"

// Root returns the top of the repository around the absolute directory dir, or
// dir if there is none. Code-scanning services take files to be relative to it.
func Root(dir string) string {
	for d := dir; d != filepath.Dir(d); d = filepath.Dir(d) {
		if _, err := os.Stat(filepath.Join(d, ".git")); err == nil {
			return d
		}
	}
	return dir
}

// Write writes a log of one run of hotline. Files under root, an absolute
// directory, are named relative to it.
func Write(w io.Writer, root string, rules []Rule, results []Result) error {
	ruleList := []object{}
	for _, r := range rules {
		ruleList = append(ruleList, object{
			"id":               r.ID,
			"shortDescription": text(r.Summary),
			"fullDescription":  text(cmp.Or(r.Help, r.Summary)),
			"help":             text(cmp.Or(r.Help, r.Summary)),
		})
	}
	resultList := []object{}
	for _, r := range results {
		index := slices.IndexFunc(rules, func(rule Rule) bool { return rule.ID == r.Rule })
		if index < 0 {
			return fmt.Errorf("write SARIF: a result names the unknown rule %q", r.Rule)
		}
		if r.At.File == "" { // GitHub refuses a whole log for one result that has no location.
			r.At = Location{File: anchor(root), Line: 1}
		}
		resultList = append(resultList, r.encode(root, index))
	}
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":               object{"driver": object{"name": "hotline", "rules": ruleList}},
			"originalUriBaseIds": object{rootID: object{"uri": strings.TrimSuffix(fileURI(root), "/") + "/"}},
			"columnKind":         "unicodeCodePoints",
			"results":            resultList,
		}},
	})
}

// anchor returns the go.mod of the current directory's module if that is below
// root, or else root's own.
func anchor(root string) string {
	dir, _ := os.Getwd() // without it, root's will do
	for ; strings.HasPrefix(dir, root+string(filepath.Separator)); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "go.mod")
		}
	}
	return "go.mod"
}

func (r Result) encode(root string, ruleIndex int) object {
	o := object{
		"ruleId":    r.Rule,
		"ruleIndex": ruleIndex,
		"level":     cmp.Or(r.Level, "warning"),
		"message":   message(r.Message),
		"locations": []object{r.At.encode(root)},
	}
	var related, fixes []object
	for i, l := range r.Related {
		if l.File != "" {
			encoded := l.encode(root)
			encoded["id"] = i + 1 // the schema wants no two alike
			related = append(related, encoded)
		}
	}
	if related != nil {
		o["relatedLocations"] = related
	}
	for _, f := range r.Fixes {
		fixes = append(fixes, f.encode(root))
	}
	if fixes != nil {
		o["fixes"] = fixes
	}
	if r.Fingerprint != "" {
		o["partialFingerprints"] = object{"hotline/v1": r.Fingerprint}
	}
	return o
}

func (l Location) encode(root string) object {
	physical := object{"artifactLocation": artifact(root, l.File)}
	if l.Line > 0 {
		region := object{"startLine": l.Line}
		if l.Column > 0 {
			region["startColumn"] = l.Column
		}
		physical["region"] = region
	}
	o := object{"physicalLocation": physical}
	if l.Message != "" {
		o["message"] = message(l.Message)
	}
	return o
}

func (f Fix) encode(root string) object {
	var files []string
	replacements := map[string][]object{}
	for _, e := range f.Edits {
		if replacements[e.File] == nil {
			files = append(files, e.File)
		}
		replacements[e.File] = append(replacements[e.File], object{
			"deletedRegion":   object{"byteOffset": e.Start, "byteLength": e.End - e.Start},
			"insertedContent": text(e.Text),
		})
	}
	changes := []object{}
	for _, file := range files {
		changes = append(changes, object{"artifactLocation": artifact(root, file), "replacements": replacements[file]})
	}
	return object{"description": message(f.Title), "artifactChanges": changes}
}

func artifact(root, file string) object {
	if filepath.IsAbs(file) {
		rel, err := filepath.Rel(root, file)
		if err != nil || !filepath.IsLocal(rel) {
			return object{"uri": fileURI(file)}
		}
		file = rel
	}
	return object{"uri": (&url.URL{Path: filepath.ToSlash(file)}).String(), "uriBaseId": rootID}
}

func fileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func text(s string) object { return object{"text": s} }

// message keeps s plain text: in a message, "[a](b)" would be a link.
func message(s string) object { return text(strings.ReplaceAll(s, "](", `\](`)) }
