// Package page writes a report as one HTML file that needs no server and no network. It knows nothing of
// plans: package report fills in a Page, from data that is masked already.
package page

import (
	"crypto/sha256"
	_ "embed" // for the assets
	"encoding/base64"
	"html/template"
	"io"
	"net/url"
	"strings"
)

// Page is a whole report. A part that is empty is left out.
type Page struct {
	Title    string
	Headline Label
	Facts    []Fact
	// Alerts are what must be read first, and Remarks are the run's notes and warnings.
	Alerts, Remarks []Alert
	Grid            Grid
	Rollout         Rollout
	Timeline        Timeline
	Releases        []Release
	Revisions       []Revision
	// Filters are the tags that some item has.
	Filters []string
}

// Tone is the meaning of a colour. A text always says the same.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Quiet   Tone = "quiet"
	Good    Tone = "good"
	Changed Tone = "changed"
	Drifted Tone = "drifted"
	Bad     Tone = "bad"
)

// Label is a short text with its tone.
type Label struct {
	Text string
	Tone Tone
}

// Fact is something about the run as a whole.
type Fact struct{ Name, Value string }

// Link leads to a place on the page.
type Link struct{ Text, To string }

// Alert is one thing that needs a look, on all the clusters where it is the same.
type Alert struct {
	Label         Label
	Subject, Text string
	Remedy        string
	Where         []Link
}

// Grid has a row for each release, and a column for each cluster.
type Grid struct {
	Environments []Environment
	Rows         []Row
}

// Environment has its clusters, wave by wave.
type Environment struct {
	Name     string
	Clusters []string
}

// Row has a cell for each cluster of the grid, which is nil where the release is not.
type Row struct {
	Release Link
	// Skew lists the chart's versions, if several are running.
	Skew  string
	Cells []*Cell
}

// Cell is a release on a cluster. It leads to To, which lies within the item that it is filtered with.
type Cell struct {
	To      string
	Label   Label
	Version string
	Badges  []Label
}

// Release has what there is to say about a release, once for all clusters on which that is the same.
type Release struct {
	Link
	Variants []Variant
}

// Variant is a release on the clusters where it is alike.
type Variant struct {
	Label   Label
	Summary string
	// Clusters have the anchors of the cells.
	Clusters []Link
	Tags     []string
	Open     bool
	Messages []Alert
	Groups   []Group
	// Notes are the chart's.
	Notes string
}

// Group is the objects that the same variants have. The first of those has its ID and its Objects. The others have
// only SameAs, with the Names of some objects and the Label of the one that matters most.
type Group struct {
	ID      string
	Objects []Object
	SameAs  *Link
	Label   Label
	Names   string
}

// Object is one object's change.
type Object struct {
	Link
	Label  Label
	Detail string
	Open   bool
	Hunks  []Hunk
	Drift  []Drift
	// IgnoreRule would hide the drift.
	IgnoreRule string
}

// Hunk is a part of a diff.
type Hunk struct {
	Path string
	Runs []Run
}

// Run is a stretch of lines that are all added, all removed or all unchanged. Each has its mark.
type Run struct {
	Added, Removed bool
	Text           string
}

// Drift is a hand edit.
type Drift struct {
	Text, Advice string
	Hunk         Hunk
}

// Revision is a row of the history.
type Revision struct {
	ID, Time, Cluster, Release string
	Number                     int
	Status                     Label
	Chart, Commit, Branch      string
	Author, Remarks            string
	Tags                       []string
}

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// fewLinks is how many clusters a line names before it folds the rest.
const fewLinks = 8

// Write prints the page. Its policy lets the browser run only our own script, and load nothing.
func Write(out io.Writer, p Page) error {
	digest := sha256.Sum256([]byte(script))
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"policy": func() string {
			return "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; " +
				"script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
		},
		// The template's own escaping would spell each slash as %2f.
		"fragment": func(id string) template.URL { return template.URL((&url.URL{Fragment: id}).String()) },
		"join":     strings.Join,
		"few":      func(links []Link) []Link { return links[:min(len(links), fewLinks)] },
		"rest":     func(links []Link) []Link { return links[min(len(links), fewLinks):] },
	}).Parse(layout)
	if err != nil {
		return err
	}
	return parsed.Execute(out, p)
}
